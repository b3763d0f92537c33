-- Ends the search. Its jobs are dropped, so none of their unsent calls is sent.
-- ARGV  owner's token, the log position that the choice was made at, Selected
-- Returns 1, or 0 for a stale owner.
local token, position, selected = unpack(ARGV)
if not owns(token) then return 0 end
if get('selected_at') == position then return 1 end

redis.call('HSET', meta, 'selected_at', position)
drop_jobs()
log(selected)
return 1
