-- This is the fleet's limiter. A lane is the rate-limit bucket of one model at one endpoint, and
-- its line is the wait queue of runs. Its hash holds:
--   window                  the open calls that the provider seems to take
--   requests_at, tokens_at  until when the calls so far have used up the rates
--   clock                   the turn of the last run that was let in from the line
--   epoch, started, ...     the sample of calls from which the window is adapted
local FIRST_WINDOW = 16
local BURST = 1000 -- ms of a rate that may be used at once
local MINUTE = 62000 -- with that burst, no 60 s hold more than a minute's allowance
local POLL, SLOWEST_POLL = 50, 250

local function read_lane(id, model)
  local lane = { key = shared('lane:' .. id), id = id }
  local fields = redis.call('HGETALL', lane.key)
  for i = 1, #fields, 2 do lane[fields[i]] = tonumber(fields[i + 1]) or fields[i + 1] end
  for _, name in ipairs({ 'epoch', 'clock', 'started', 'answered', 'throttled', 'peak' }) do
    lane[name] = lane[name] or 0
  end
  for _, name in ipairs({ 'requests_at', 'tokens_at' }) do
    lane[name] = math.max(now, lane[name] or 0)
  end
  local own, general = unpack(redis.call('HMGET', shared('limits'), id, model))
  lane.limit = (own or general) and cmsgpack.unpack(own or general)[2] or {}
  return lane
end

-- Returns how many more calls like this one the lane takes now.
local function room(lane, tokens)
  redis.call('ZREMRANGEBYSCORE', lane.key .. ':open', 0, now)
  lane.open = redis.call('ZCARD', lane.key .. ':open')
  lane.capacity = math.min(lane.window, lane.limit.calls or lane.window)
  local free = lane.capacity - lane.open
  lane.costs = {
    requests_at = lane.limit.rpm and MINUTE / lane.limit.rpm,
    tokens_at = lane.limit.tpm and MINUTE * tokens / lane.limit.tpm,
  }
  for rate, millis in pairs(lane.costs) do
    free = math.min(free, math.floor((now + BURST - lane[rate]) / millis) + 1)
  end
  return free
end

-- A member of a lane's line is a run's name and its priority. Its score is its next turn.
local function leave_line(key, member)
  for _, name in ipairs({ ':line', ':due' }) do redis.call('ZREM', key .. name, member) end
end

local function first_in_line(lane)
  return string.match(redis.call('ZRANGE', lane.key .. ':line', 0, 0)[1] or '', '%S*')
end

-- Returns how many calls of other runs come before this turn, counted no further than `most`.
local function calls_ahead(line, member, turn, most)
  local ahead, calls = redis.call('ZRANGE', line, 0, most - 1, 'WITHSCORES'), 0
  for i = 1, #ahead, 2 do
    if ahead[i] == member then break end
    local priority = string.match(ahead[i], '%d+$')
    calls = calls + math.max(1, math.floor((turn - ahead[i + 1]) * priority + 0.5))
  end
  return calls
end

-- Runs that wait take turns, each in proportion to its priority. Returns ms to wait, or 0.
local function await_turn(lane, free, priority, has_more)
  local line, due, own_turn = lane.key .. ':line', lane.key .. ':due', 'turn:' .. lane.id
  if free > 0 and redis.call('EXISTS', line) == 0 then return 0 end
  for _, gone in ipairs(redis.call('ZRANGEBYSCORE', due, 0, now)) do leave_line(lane.key, gone) end

  local member = run .. ' ' .. priority
  local turn = tonumber(redis.call('ZSCORE', line, member))
    or math.min(math.max(number(own_turn), lane.clock), lane.clock + 1)
  redis.call('ZADD', line, turn, member)
  local wait = 0
  if free <= 0 or calls_ahead(line, member, turn, free) >= free then
    wait = math.min(SLOWEST_POLL, POLL + 5 * redis.call('ZRANK', line, member))
  else
    lane.clock = math.max(lane.clock, turn)
    redis.call('HSET', meta, own_turn, turn + 1 / priority)
    redis.call('ZADD', line, turn + 1 / priority, member)
  end
  redis.call('ZADD', due, now + wait + SLOWEST_POLL, member)
  if wait == 0 and not has_more then leave_line(lane.key, member) end
  return wait
end

-- Opens a call, or returns the ms to wait and any run whose turn it is now. `trusted` is a run's
-- own word on what the provider takes, which holds until the provider shows otherwise.
local function enter_lane(lane, call, title, tokens, priority, has_more, trusted)
  if not lane.window then redis.call('SADD', shared('lanes'), lane.id) end
  lane.window = math.max(lane.window or FIRST_WINDOW, lane.was_cut == 1 and 0 or trusted)
  local free = room(lane, tokens)
  local wait = await_turn(lane, free, priority, has_more)
  if wait > 0 then return wait, free > 0 and first_in_line(lane) or '' end

  redis.call('ZADD', lane.key .. ':open', now + LEASE, call)
  redis.call(
    'HSET', lane.key, 'title', title, 'used', now, 'window', lane.window, 'clock', lane.clock,
    'started', lane.started + 1, 'peak', math.max(lane.peak, lane.open + 1),
    'calls', (lane.calls or 0) + 1
  )
  for rate, millis in pairs(lane.costs) do redis.call('HSET', lane.key, rate, lane[rate] + millis) end
end

-- Counts a call into the epoch that it began in. Returns the epoch's sample if that ends it.
local function sample(lane, signal, seconds)
  lane[signal] = redis.call('HINCRBY', lane.key, signal, 1)
  local sum = signal == 'answered' and 'log_seconds' or 'cooling'
  local term = signal == 'answered' and math.log(math.max(seconds, 0.001)) or seconds
  lane[sum] = redis.call('HINCRBYFLOAT', lane.key, sum, term)
  local enough = math.min(8 * lane.peak, math.max(32, 2 * lane.peak))
  local storm = lane.throttled >= math.max(4, lane.started / 3, math.min(lane.window, 16) / 3)
  if lane.answered + lane.throttled < enough and not storm then return false end

  local fields = { 'started', 'answered', 'throttled', 'peak', 'log_seconds', 'cooling' }
  local values = redis.call('HMGET', lane.key, 'pace', 'window', unpack(fields))
  redis.call('HDEL', lane.key, unpack(fields))
  redis.call('HINCRBY', lane.key, 'epoch', 1)
  return values
end

-- Closes a call. After a 429 its slot stays shut for `seconds`, or the next call would only
-- meet the same. Returns the run that is first in line, and a finished sample.
local function leave_lane(lane, call, epoch, signal, seconds, extra_tokens)
  if not lane.window then return { '', false } end
  if signal == 'throttled' then
    redis.call('ZADD', lane.key .. ':open', now + 1000 * seconds, call)
    redis.call('HINCRBY', lane.key, 'throttles', 1)
  else
    redis.call('ZREM', lane.key .. ':open', call)
  end
  if lane.limit.tpm then
    redis.call('HSET', lane.key, 'tokens_at', lane.tokens_at + MINUTE * extra_tokens / lane.limit.tpm)
  end
  local ended = signal ~= '' and epoch == lane.epoch and sample(lane, signal, seconds)
  return { first_in_line(lane), ended }
end

