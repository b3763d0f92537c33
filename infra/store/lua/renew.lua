-- Renews the leases of a job and its open calls. Calls stay open when the job is lost.
-- ARGV  job, token, then (call, kind, cache key or '', lane or '') an open call
-- Returns 1 while the calls' replies are wanted, also by a later holder of the job, else 0.
-- @include batch
local AT_ONCE = 1000 -- Lua can unpack only so many values
local job, token = unpack(ARGV, 1, 2)

local function extend(open, call)
  if not gathered['ZADD' .. open] then gather('ZADD', open, 'XX', 'GT') end
  gather('ZADD', open, now + LEASE, call)
end

for first = 3, #ARGV, 4 * AT_ONCE do
  local calls = {}
  for i = first, math.min(#ARGV, first + 4 * AT_ONCE - 1), 4 do
    local call, kind, cache_key, lane = unpack(ARGV, i, i + 3)
    extend(key('open:' .. kind), call)
    if lane ~= '' then extend(shared('lane:' .. lane .. ':open'), call) end
    if cache_key ~= '' then table.insert(calls, { id = call, cache_key = cache_key }) end
  end
  flush()
  local flights = read_flights(pluck(calls, 'cache_key'))
  for _, call in ipairs(calls) do
    local flight = shared('flight:' .. call.cache_key)
    if flights[call.cache_key] == call.id then redis.call('PEXPIRE', flight, LEASE) end
  end
end
if not holds(job, token) then
  local state = get('state')
  return (state == 'running' or state == 'paused') and redis.call('HEXISTS', key('jobs'), job) or 0
end

lease(job)
redis.call('HSET', meta, 'worked', now)
return 1
