-- The one door to a paid call: it takes a slot and its share of the budget, or says why not.
-- KEYS  meta, and for a cacheable call its cache key and its flight key
-- ARGV  job, token, call, its kind, the most that it can cost, concurrency,
--       the evaluations and the cost that this job may reach ('' for no limit)
-- Returns 'granted', 'stale', 'cached', 'in flight', 'busy', 'max_evals' or 'max_cost'.
local cache, flight = KEYS[2], KEYS[3]
local job, token, call, kind, ceiling, concurrency, max_evals, max_cost = unpack(ARGV)
if redis.call('HEXISTS', key('calls'), call) == 1 then return 'granted' end
if not holds(job, token) then return 'stale' end
if cache and redis.call('EXISTS', cache) == 1 then return 'cached' end
if flight and redis.call('EXISTS', flight) == 1 then return 'in flight' end
if kind == 'eval' and max_evals ~= '' and number('evals') >= tonumber(max_evals) then
  return 'max_evals'
end

local open = 0
local cost = number('held_cost')
for _, each in ipairs(KINDS) do
  redis.call('ZREMRANGEBYSCORE', key('open:' .. each), 0, now)
  open = open + redis.call('ZCARD', key('open:' .. each))
  cost = cost + number(each .. '_cost')
end
if max_cost ~= '' and cost + ceiling > tonumber(max_cost) then
  -- Open calls nearly always settle below what they hold.
  return open > 0 and 'busy' or 'max_cost'
end
if open >= tonumber(concurrency) then return 'busy' end

redis.call('HSET', key('calls'), call, ceiling)
redis.call('ZADD', key('open:' .. kind), now + LEASE, call)
redis.call('HINCRBY', meta, kind .. 's', 1)
redis.call('HINCRBY', meta, 'held_cost', ceiling)
if flight then redis.call('SET', flight, call, 'PX', LEASE) end
return 'granted'
