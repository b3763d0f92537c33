-- Parks the rest of a host's chain until this run ends.
-- ARGV  ticket, packed waiter
local ticket, waiter = unpack(ARGV)
redis.call('HSET', shared('waiters'), ticket, waiter)
redis.call('ZREM', shared('waiters:due'), ticket)
redis.call('SADD', key('waiters'), ticket)
if get('state') ~= 'running' and get('state') ~= 'paused' then end_waits() end
