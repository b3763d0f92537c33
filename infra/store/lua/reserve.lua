-- Takes a slot and a share of the budget for calls, or says why not. Every paid call starts here.
-- A reservation has: job, token, call, kind, ceiling (the most that it can cost), cache_key,
--   the concurrency, max_evals and max_cost that its job may reach, has_more if calls wait behind
--   it, the run's priority, and for a model: lane, model, title and the tokens to expect.
--   What does not apply is nil.
-- Its answer is {'granted', the lane's epoch, the slots that are left, ms until more may be},
--   {'busy', ms to wait, a run to wake or ''}, or one of {'stale'}, {'cached'}, {'in flight'},
--   {'max_evals'} and {'max_cost'}.

-- Keeps, for the planner's forecasts, what the latest reflection holds and what evaluations hold
-- on average. The first few of those have a higher limit on their reply, and are left out.
local function note_hold(kind, held)
  if kind == 'reflection' then counters.reflection_hold = held end
  if kind ~= 'eval' then return end
  count('eval_hold', math.ceil((held - counters.eval_hold) / math.max(1, counters.evals - FIRST_CALLS)))
end

local function grant(call, epoch, slots_left)
  ceilings[call.call] = call.ceiling
  gather('HSET', key('calls'), call.call, digits(call.ceiling))
  gather('ZADD', key('open:' .. call.kind), now + LEASE, call.call)
  count(call.kind .. 's', 1)
  hold(call.kind, call.ceiling, 1)
  note_hold(call.kind, held_by(call.kind, call.ceiling))
  if call.cache_key then
    redis.call('SET', shared('flight:' .. call.cache_key), call.call, 'PX', LEASE)
  end
  return { 'granted', epoch, slots_left, POLL }
end

-- Returns how many open calls a call of this kind competes with. An episode is an open 'eval' that
-- waits for its turns, so it shares its slot with them, and a turn never waits for an episode.
local function rivals(kind, open)
  local evaluating = kind == 'turn' and open.turn or math.max(open.eval, open.turn)
  return evaluating + open.reflection + open.judgement + open.trial
end

-- Answers a call that must be paid for, while the run has these open, by kind.
local function reserve(call, by_kind)
  local open = rivals(call.kind, by_kind)
  if call.kind == 'eval' and call.max_evals and counters.evals >= call.max_evals then
    return { 'max_evals' }
  end
  counters.worked = now
  local spent = counters.eval_cost + counters.reflection_cost + counters.judgement_cost
  local cost = spent + counters.held_cost + held_by(call.kind, call.ceiling)
  local too_expensive = call.max_cost and cost > call.max_cost
  if too_expensive and open == 0 then return { 'max_cost' } end -- open calls settle below what they hold
  local free = (call.concurrency or math.huge) - open
  if call.ceiling > 0 then free = math.min(free, widest(call.kind) - by_kind[call.kind]) end
  if too_expensive or free <= 0 then
    if call.lane then leave_line(line_of(call.lane), member_of(call)) end
    return { 'busy', POLL, '' }
  end
  if not call.lane then return grant(call, -1, call.concurrency and free - 1 or 1) end

  local lane = lane_of(call.lane)
  local wait, first = enter_lane(lane, call)
  if wait then return { 'busy', wait, first } end
  if call.kind == 'eval' then counters.capacity = lane.capacity end
  return grant(call, lane.now.epoch, math.min(free - 1, room(lane, call)))
end

local function reserve_all(calls)
  if #calls == 0 then return {} end
  local holders = read_fields(key('holders'), pluck(calls, 'job'))
  local cache_keys = pluck(calls, 'cache_key')
  local cached = read_fields(shared('cache'), cache_keys)
  local flights, open, answers = read_flights(cache_keys), count_open(counters), {}
  for i, call in ipairs(calls) do
    local cache_key = call.cache_key
    if ceilings[call.call] then
      answers[i] = { 'granted', -1, 1, POLL }
    elseif holders[call.job] ~= call.token then
      answers[i] = { 'stale' }
    elseif cached[cache_key] then
      answers[i] = { 'cached' }
    elseif flights[cache_key] then
      answers[i] = { 'in flight' }
    else
      answers[i] = reserve(call, open)
      if answers[i][1] == 'granted' then
        open[call.kind] = open[call.kind] + 1
        if cache_key then flights[cache_key] = call.call end
      end
    end
  end
  return answers
end

