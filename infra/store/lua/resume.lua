-- Starts a run again under this spec. Its open jobs fall due at once.
-- ARGV  birth, spec, Started
-- Returns 1, or 0 where the run was replaced meanwhile.
local birth, spec, started = unpack(ARGV)
if get('birth') ~= birth then return 0 end

activate(spec)
log(started)
for _, job in ipairs(redis.call('ZRANGE', key('leases'), 0, -1)) do lease(job, 0) end
return 1
