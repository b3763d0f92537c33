-- Replaces a run's summary with a staged one, unless the run was deleted or replaced meanwhile.
-- ARGV  what is staged, the log position that it was made at
-- @include staged
local position = ARGV[2]
if #redis.call('XRANGE', key('log'), position, position) == 0 or not is_whole() then return end
drop('summary')
adopt()
