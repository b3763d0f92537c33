-- Returns the parked chains to send now. Each falls due again, in case its message is lost.
-- ARGV  ms until then
local MOST, MOST_BYTES = 1000, 2 ^ 20 -- the others are left for the next call
local waiters, bytes = {}, 0
for _, ticket in ipairs(redis.call('ZRANGEBYSCORE', shared('waiters:due'), 0, now, 'LIMIT', 0, MOST)) do
  if bytes >= MOST_BYTES then break end
  local waiter = redis.call('HGET', shared('waiters'), ticket)
  if waiter then
    redis.call('ZADD', shared('waiters:due'), now + ARGV[1], ticket)
    table.insert(waiters, waiter)
    bytes = bytes + #waiter
  else
    redis.call('ZREM', shared('waiters:due'), ticket)
  end
end
return waiters
