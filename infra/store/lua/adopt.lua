-- Turns the keys that an import staged into a run.
-- ARGV  what is staged, birth, Halted for a run that was left running
-- Returns 1, or 0 where the name is taken.
-- @include staged
local birth, halted = unpack(ARGV, 2)
if get('birth') then return get('birth') == birth and 1 or 0 end
if not is_whole() then return redis.error_reply(LAPSED) end

redis.call('ZADD', shared('runs'), now, run)
adopt()
redis.call('HSET', meta, 'birth', birth, 'imported', 1)
redis.call('HDEL', meta, 'ticked', 'claims')
if get('state') == 'running' then
  redis.call('HSET', meta, 'state', 'interrupted')
  log(halted)
end
if redis.call('EXISTS', key('dead')) == 1 then redis.call('SADD', shared('troubled'), run) end
return 1
