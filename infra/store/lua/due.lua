-- Returns the parked chains to send now. Each falls due again, in case its message is lost.
-- ARGV  ms until then
local waiters = {}
for _, ticket in ipairs(redis.call('ZRANGEBYSCORE', shared('waiters:due'), 0, now)) do
  local waiter = redis.call('HGET', shared('waiters'), ticket)
  if waiter then
    redis.call('ZADD', shared('waiters:due'), now + ARGV[1], ticket)
    table.insert(waiters, waiter)
  else
    redis.call('ZREM', shared('waiters:due'), ticket)
  end
end
return waiters
