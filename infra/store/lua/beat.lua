-- Stores a process's heartbeat, or removes it as the process leaves. One that died stays a while.
-- ARGV  its id, its packed state or '' as it leaves, ms to remember
local id, state, memory = unpack(ARGV)
local states, seen = shared('processes'), shared('processes:seen')
local gone = redis.call('ZRANGEBYSCORE', seen, 0, now - memory)
table.insert(gone, id)
for _, each in ipairs(gone) do
  redis.call('HDEL', states, each)
  redis.call('ZREM', seen, each)
end
if state == '' then return end

redis.call('HSET', states, id, state)
redis.call('ZADD', seen, now, id)
for _, name in ipairs({ states, seen }) do redis.call('PEXPIRE', name, memory) end
