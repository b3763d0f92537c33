-- Takes a slot and a share of the budget for a call, or says why not. Every paid call starts here.
-- ARGV  job, token, call, its kind, the most that it can cost, its cache key,
--       the open calls, evaluations and cost that this job may reach, 1 if more calls wait behind
--       it, the run's priority, and for a model its lane, the model's id, the lane's title and the
--       tokens to expect. What does not apply is ''.
-- Returns {'granted', the lane's epoch}, {'busy', ms to wait, a run to wake or ''}, or one of
--       {'stale'}, {'cached'}, {'in flight'}, {'max_evals'} and {'max_cost'}.
-- @include lane
local job, token, call, kind, ceiling, cache_key, concurrency, max_evals, max_cost = unpack(ARGV)
local has_more, priority, lane_id, model, title, tokens = unpack(ARGV, 10)
if redis.call('HEXISTS', key('calls'), call) == 1 then return { 'granted', -1 } end
if not holds(job, token) then return { 'stale' } end
local flight = cache_key ~= '' and shared('flight:' .. cache_key)
if flight and redis.call('HEXISTS', shared('cache'), cache_key) == 1 then return { 'cached' } end
if flight and redis.call('EXISTS', flight) == 1 then return { 'in flight' } end
if kind == 'eval' and max_evals ~= '' and number('evals') >= tonumber(max_evals) then
  return { 'max_evals' }
end

redis.call('HSET', meta, 'worked', now) -- so that a full Redis starts no call
local open = 0
local cost = number('held_cost')
for _, each in ipairs(KINDS) do
  open = open + redis.call('ZCOUNT', key('open:' .. each), now, '+inf')
  cost = cost + (max_cost == '' and 0 or number(each .. '_cost'))
end
local too_expensive = max_cost ~= '' and cost + ceiling > tonumber(max_cost)
if too_expensive and open == 0 then return { 'max_cost' } end -- open calls settle below what they hold
if too_expensive or (concurrency ~= '' and open >= tonumber(concurrency)) then
  leave_line(shared('lane:' .. lane_id), run .. ' ' .. priority)
  return { 'busy', POLL, '' }
end

local epoch = -1
if lane_id ~= '' then
  local lane = read_lane(lane_id, model)
  local trusted = tonumber(concurrency) or 0
  local wait, first = enter_lane(lane, call, title, tokens, priority, has_more == '1', trusted)
  if wait then return { 'busy', wait, first } end
  if kind == 'eval' then redis.call('HSET', meta, 'capacity', lane.capacity) end
  epoch = lane.epoch
end
redis.call('HSET', key('calls'), call, ceiling)
redis.call('ZADD', key('open:' .. kind), now + LEASE, call)
redis.call('HINCRBY', meta, kind .. 's', 1)
redis.call('HINCRBY', meta, 'held_cost', ceiling)
if flight then redis.call('SET', flight, call, 'PX', LEASE) end
return { 'granted', epoch }
