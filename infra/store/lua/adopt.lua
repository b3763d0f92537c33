-- Turns the keys that an import wrote under a staging name into a run.
-- ARGV  birth, the start of those keys, Halted for a run that was left running, then their names
-- Returns 1, or 0 where the name is taken.
local birth, staging, halted = unpack(ARGV, 1, 3)
if get('birth') then return get('birth') == birth and 1 or 0 end
for i = 4, #ARGV do
  if redis.call('EXISTS', staging .. ARGV[i]) == 0 then return redis.error_reply('the import lapsed') end
end
redis.call('ZADD', shared('runs'), now, run)
for i = 4, #ARGV do
  redis.call('RENAME', staging .. ARGV[i], key(ARGV[i]))
  redis.call('PERSIST', key(ARGV[i]))
end
redis.call('HSET', meta, 'birth', birth, 'imported', 1)
redis.call('HDEL', meta, 'ticked', 'claims')
if get('state') == 'running' then
  redis.call('HSET', meta, 'state', 'interrupted')
  log(halted)
end
if redis.call('EXISTS', key('dead')) == 1 then redis.call('SADD', shared('troubled'), run) end
return 1
