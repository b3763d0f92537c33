-- Closes a call's account and frees its slots. A reply enters the cache in the same step.
-- ARGV  call, kind, cache key, 'answered', 'refused' or 'lost', tokens, cost or '' if unknown,
--       reply, the ms that it took, and for a model its lane, the model's id, the call's epoch,
--       'answered' or 'throttled' with its seconds, and its tokens less those expected.
--       What does not apply is ''.
-- Returns {the run that is first in the lane's line or '', the lane's finished sample or nil}.
-- @include lane
-- @include cache
local call, kind, cache_key, ending, tokens, cost, reply, millis = unpack(ARGV)
local lane_id, model, epoch, signal, seconds, extra_tokens = unpack(ARGV, 9)
redis.call('ZREM', key('open:' .. kind), call)
local flight = shared('flight:' .. cache_key)
if redis.call('GET', flight) == call then redis.call('DEL', flight) end
local held = redis.call('HGET', key('calls'), call)
if not held then return { '', false } end -- it is settled, or its run was deleted

if ending ~= 'answered' then redis.call('HINCRBY', meta, 'failed_calls', 1) end
if ending ~= 'lost' then -- a lost call may have been billed, so it stays counted and held
  redis.call('HDEL', key('calls'), call)
  redis.call('HINCRBY', meta, 'held_cost', 0 - held)
end
if ending == 'refused' then redis.call('HINCRBY', meta, kind .. 's', -1) end
if ending == 'answered' then
  redis.call('HINCRBY', meta, 'tokens', tokens)
  redis.call('HINCRBY', meta, 'call_millis', millis)
  if kind ~= 'eval' then redis.call('HINCRBY', meta, kind .. '_tokens', tokens) end
  redis.call('HINCRBY', meta, cost == '' and 'unpriced' or kind .. '_cost', cost == '' and 1 or cost)
  if reply ~= '' then remember(cache_key, reply) end
end
if lane_id == '' then return { '', false } end
local lane = read_lane(lane_id, model)
return leave_lane(lane, call, tonumber(epoch), signal, tonumber(seconds), tonumber(extra_tokens))
