-- This is the fleet's limiter. A lane is the rate-limit bucket of one model at one endpoint, and
-- its line is the wait queue of runs. Its hash holds:
--   window                  the open calls that the provider seems to take
--   requests_at, tokens_at  until when the calls so far have used up the rates
--   clock                   the turn of the last run that was let in from the line
--   epoch, started, ...     the sample of calls from which the window is adapted
-- A script reads a lane and its line once, and `save_lanes` gathers what it changed.
local FIRST_WINDOW = 16
local BURST = 1000 -- ms of a rate that may be used at once
local MINUTE = 62000 -- with that burst, no 60 s hold more than a minute's allowance
local POLL, SLOWEST_POLL = 50, 250
local NEW_WINDOW = 5 -- ms that a worker needs to set the window from a finished sample
local FRONT = 64 -- runs of a line that a script reads; any behind them wait
local SAMPLE = { 'started', 'answered', 'throttled', 'peak', 'log_seconds', 'cooling' }
local lanes, lines = {}, {}

-- Returns a lane, with the numbers of its hash as they are `now` and as they were `before`.
local function lane_of(id)
  if lanes[id] then return lanes[id] end
  local lane = { key = shared('lane:' .. id), id = id, now = {}, before = {} }
  local fields = redis.call('HGETALL', lane.key)
  for i = 1, #fields, 2 do
    local name, value = fields[i], fields[i + 1]
    if name == 'pace' or name == 'title' then lane[name] = value else lane.before[name] = tonumber(value) end
  end
  for _, name in ipairs({ 'epoch', 'clock', 'calls', 'throttles', unpack(SAMPLE) }) do
    lane.before[name] = lane.before[name] or 0
  end
  for name, value in pairs(lane.before) do lane.now[name] = value end
  lanes[id] = lane
  return lane
end

local function limit_of(lane, model)
  if not lane.limit then
    local own, general = unpack(redis.call('HMGET', shared('limits'), lane.id, model))
    lane.limit = (own or general) and cmsgpack.unpack(own or general)[2] or {}
  end
  return lane.limit
end

local function used_until(lane, rate) return math.max(now, lane.now[rate] or 0) end

-- Returns how many more calls like this one the lane takes now.
local function room(lane, call)
  local limit = limit_of(lane, call.model)
  if not lane.open then
    lane.open = redis.call('ZCOUNT', lane.key .. ':open', '(' .. digits(now), '+inf')
    -- Calls that lapsed are not counted, so they need to go only once in each epoch.
    if lane.now.started == 0 then redis.call('ZREMRANGEBYSCORE', lane.key .. ':open', 0, now) end
  end
  lane.capacity = math.min(lane.now.window, limit.calls or lane.now.window)
  local free = lane.capacity - lane.open
  lane.costs = {
    requests_at = limit.rpm and MINUTE / limit.rpm,
    tokens_at = limit.tpm and MINUTE * call.tokens / limit.tpm,
  }
  for rate, millis in pairs(lane.costs) do
    free = math.min(free, math.floor((now + BURST - used_until(lane, rate)) / millis) + 1)
  end
  return free
end

-- A member of a lane's line is a run's name and its priority. Its score is its next turn.
local function member_of(call) return run .. ' ' .. call.priority end

local function read_front(line)
  local front = redis.call('ZRANGE', line.key .. ':line', 0, FRONT - 1, 'WITHSCORES')
  line.turns, line.is_long = {}, #front == 2 * FRONT
  for i = 1, #front, 2 do line.turns[front[i]] = tonumber(front[i + 1]) end
end

-- Returns a lane's line. `due` has this run's place to write: when it lapses, or false to leave.
local function line_of(id)
  if not lines[id] then
    lines[id] = { key = shared('lane:' .. id), due = {} }
    read_front(lines[id])
  end
  return lines[id]
end

local function leave_line(line, member)
  if line.turns[member] or line.is_long then line.turns[member], line.due[member] = nil, false end
end

-- Removes the runs that have stopped asking, once in a script.
local function drop_absent(line)
  local is_needed = not line.is_checked and next(line.turns)
  line.is_checked = true
  if not is_needed then return end
  local gone = redis.call('ZRANGEBYSCORE', line.key .. ':due', 0, now, 'LIMIT', 0, 1000)
  if #gone == 0 then return end
  for _, name in ipairs({ ':line', ':due' }) do redis.call('ZREM', line.key .. name, unpack(gone)) end
  read_front(line)
  for member in pairs(line.due) do line.turns[member] = nil end -- it has just left
end

local function precedes(member, turn, other, other_turn)
  return turn < other_turn or (turn == other_turn and member < other)
end

local function first_in_line(line)
  local first
  for member, turn in pairs(line.turns) do
    if not first or precedes(member, turn, first, line.turns[first]) then first = member end
  end
  return string.match(first or '', '%S*')
end

-- Returns how many other runs come before this turn, and how many calls of theirs.
local function ahead_of(line, member, turn)
  local runs, calls = 0, 0
  for other, other_turn in pairs(line.turns) do
    if other ~= member and precedes(other, other_turn, member, turn) then
      local priority = string.match(other, '%d+$')
      runs, calls = runs + 1, calls + math.max(1, math.floor((turn - other_turn) * priority + 0.5))
    end
  end
  return runs, runs < FRONT and calls or math.huge
end

-- Runs that wait take turns, each in proportion to its priority. Returns ms to wait, or 0.
local function await_turn(lane, free, call)
  local line, member, own_turn = line_of(lane.id), member_of(call), 'turn:' .. lane.id
  if free > 0 and not next(line.turns) and not line.is_long then return 0 end
  drop_absent(line)

  local clock = lane.now.clock
  local turn = line.turns[member]
    or (line.is_long and tonumber(redis.call('ZSCORE', line.key .. ':line', member)))
    or math.min(math.max(counters[own_turn] or number(own_turn), clock), clock + 1)
  local wait, runs, calls = 0, ahead_of(line, member, turn)
  if calls >= free then
    wait = math.min(SLOWEST_POLL, POLL + 5 * runs)
  else
    lane.now.clock = math.max(clock, turn)
    turn = turn + 1 / call.priority
    counters[own_turn] = turn
  end
  line.turns[member], line.due[member] = turn, now + wait + SLOWEST_POLL
  if wait == 0 and not call.has_more then leave_line(line, member) end
  return wait
end

-- Opens a call, or returns the ms to wait and any run whose turn it is now. A run's concurrency
-- is its own word on what the provider takes, which holds until the provider shows otherwise.
local function enter_lane(lane, call)
  local state = lane.now
  if state.epoch ~= lane.before.epoch then return NEW_WINDOW, '' end
  if not state.window then redis.call('SADD', shared('lanes'), lane.id) end
  state.window = math.max(state.window or FIRST_WINDOW, state.was_cut ~= 1 and call.concurrency or 0)
  local free = room(lane, call)
  local wait = await_turn(lane, free, call)
  if wait > 0 then return wait, free > 0 and first_in_line(line_of(lane.id)) or '' end

  gather('ZADD', lane.key .. ':open', now + LEASE, call.call)
  if not lane.title then gather('HSET', lane.key, 'title', call.title) end
  lane.title, lane.open = call.title, lane.open + 1
  state.used, state.started, state.calls = now, state.started + 1, state.calls + 1
  state.peak = math.max(state.peak, lane.open)
  for rate, millis in pairs(lane.costs) do state[rate] = used_until(lane, rate) + millis end
end

-- Counts a call into the epoch that it began in. Returns the epoch's sample if that ends it.
local function sample(lane, signal, seconds)
  local state = lane.now
  state[signal] = state[signal] + 1
  if signal == 'answered' then
    state.log_seconds = state.log_seconds + math.log(math.max(seconds, 0.001))
  else
    state.cooling = state.cooling + seconds
  end
  local enough = math.min(8 * state.peak, math.max(32, 2 * state.peak))
  local storm = state.throttled >= math.max(4, state.started / 3, math.min(state.window, 16) / 3)
  if state.answered + state.throttled < enough and not storm then return false end

  local values = { lane.pace or false, state.window }
  for _, name in ipairs(SAMPLE) do
    table.insert(values, digits(state[name]))
    state[name] = 0
  end
  state.epoch = state.epoch + 1
  return values
end

-- Closes a call. After a 429 its slot stays shut for `seconds`, or the next call would only
-- meet the same. Returns the run that is first in line, and a finished sample.
local function leave_lane(call)
  local lane = lane_of(call.lane)
  local state = lane.now
  if not state.window then return { '', false } end
  if call.signal == 'throttled' then
    gather('ZADD', lane.key .. ':open', now + 1000 * call.seconds, call.call)
    state.throttles = state.throttles + 1
  else
    gather('ZREM', lane.key .. ':open', call.call)
  end
  local tpm = state.tokens_at and limit_of(lane, call.model).tpm
  if tpm then state.tokens_at = used_until(lane, 'tokens_at') + MINUTE * call.extra_tokens / tpm end
  local ended = call.signal and call.epoch == state.epoch and sample(lane, call.signal, call.seconds)
  return { first_in_line(line_of(lane.id)), ended or false }
end

local function save_lanes()
  for _, lane in pairs(lanes) do gather_changes(lane.key, lane.now, lane.before) end
  for _, line in pairs(lines) do
    for member, due in pairs(line.due) do
      if due then
        gather('ZADD', line.key .. ':line', digits(line.turns[member]), member)
        gather('ZADD', line.key .. ':due', due, member)
      else
        for _, name in ipairs({ ':line', ':due' }) do gather('ZREM', line.key .. name, member) end
      end
    end
  end
end

