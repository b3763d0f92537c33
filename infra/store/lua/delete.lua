-- Removes every key of a run. A late write of its workers finds no run, and makes no key.
-- ARGV  birth, 1 where it may look alive
-- Returns 1, or 0 where it is running or was replaced.
local birth, abandoned = unpack(ARGV)
if not get('birth') then return 1 end
if get('birth') ~= birth or (get('state') == 'running' and abandoned ~= '1') then return 0 end

drop_contents()
end_waits()
drop('meta', 'owner', 'calls', 'claims')
for _, kind in ipairs(KINDS) do drop('open:' .. kind) end
redis.call('SREM', shared('active'), run)
redis.call('ZREM', shared('runs'), run)
return 1
