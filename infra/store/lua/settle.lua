-- Closes calls' accounts and frees their slots. A reply enters the cache in the same script.
-- A settlement has: call, kind, cache_key, ending ('answered', 'refused', 'billed' or 'lost'),
--   tokens, cost, saving, reply, millis, and for a model: lane, model, epoch, signal ('answered' or
--   'throttled') with its seconds, and extra_tokens beyond those expected. What is unknown or does
--   not apply is nil.
-- Its answer is {the run that is first in the lane's line or '', the lane's finished sample or nil}.

local function charge(call)
  local kind, ceiling = call.kind, tonumber(ceilings[call.call])
  if call.ending ~= 'answered' then count('failed_calls', 1) end
  if call.ending == 'lost' then -- it may have been billed, so it stays counted and held
    count('lost_cost', held_by(kind, ceiling))
    return count('lost_evals', kind == 'eval' and 1 or 0)
  end

  gather('HDEL', key('calls'), call.call)
  hold(kind, ceiling, -1)
  ceilings[call.call] = false
  if call.ending == 'refused' then return count(kind .. 's', -1) end

  count('tokens', call.tokens)
  local role = (kind == 'turn' or kind == 'trial') and 'eval' or kind
  if role == kind then count('call_millis', call.millis) end -- an episode's time holds its turns'
  if role ~= 'eval' then count(role .. '_tokens', call.tokens) end
  local cost = call.cost or (ceiling > 0 and held_by(kind, ceiling))
  count(cost and role .. '_cost' or 'unpriced', cost or 1)
  count('saving', call.saving)
  if ceiling > 0 then learn(kind, ceiling, cost) end
end

local function settle_all(calls)
  local answers, replies, landed = {}, {}, {}
  for i, call in ipairs(calls) do
    gather('ZREM', key('open:' .. call.kind), call.call)
    local is_open = ceilings[call.call] -- or else it is settled, or its run was deleted
    local is_kept = is_open and call.reply
    if is_kept then replies[call.cache_key] = replies[call.cache_key] or call.reply end
    if call.cache_key then
      -- Whoever waits for this reply finds it in the cache, so any call's mark may go.
      local flight = shared('flight:' .. call.cache_key)
      if is_kept or redis.call('GET', flight) == call.call then table.insert(landed, flight) end
    end
    if is_open then charge(call) end
    answers[i] = is_open and call.lane and leave_lane(call) or { '', false }
  end
  flush() -- it starts with a removal, so that a full Redis takes the rest
  if #landed > 0 then redis.call('DEL', unpack(landed)) end
  remember(replies)
  return answers
end

