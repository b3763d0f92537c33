-- Follows base.lua in every script on one run. KEYS[2] is the start of that run's keys.

local KINDS = { 'eval', 'reflection', 'judgement', 'turn', 'trial' } -- of paid calls
local LONGEST_TICK = 3000 -- a longer gap was an outage, and is not the run's time
local MOST_ISLANDS = 64

local run = string.sub(KEYS[2], #KEYS[1] + 2, -3)
local function key(name) return KEYS[2] .. name end
local meta = key('meta')
local function get(field) return redis.call('HGET', meta, field) end
local function number(field) return tonumber(get(field)) or 0 end
local function log(entry) redis.call('XADD', key('log'), '*', 'fact', entry) end

-- A halt clears the owner and the holders, so either of these also proves that the run is on.
local function owns(token) return redis.call('GET', key('owner')) == token end
local function holds(job, token) return redis.call('HGET', key('holders'), job) == token end
local function may_write(job, token)
  if job == '' then return owns(token) end
  return holds(job, token)
end

local function since_tick(ticked)
  return math.max(0, math.min(LONGEST_TICK, now - (ticked or now)))
end

-- Advances the run's clock from its `stored` millis and ticked, and sets any other fields with it.
local function tick(stored, ...)
  local millis = (stored.millis or 0) + since_tick(stored.ticked)
  redis.call('HSET', meta, 'millis', string.format('%d', millis), 'ticked', now, ...)
end

-- Returns the number of open calls of each kind. `counted` has the calls so far.
local function count_open(counted)
  local open = {}
  for _, kind in ipairs(KINDS) do
    local has_any = (tonumber(counted[kind .. 's']) or 0) > 0
    open[kind] = has_any and redis.call('ZCOUNT', key('open:' .. kind), now, '+inf') or 0
  end
  return open
end

local function lease(job, millis)
  redis.call('ZADD', key('leases'), now + (millis or LEASE), job)
end

local function forget(job, ...)
  for _, name in ipairs({ ... }) do redis.call('HDEL', key(name), job) end
end

-- Hands a job to its next step, or closes it where there is none.
local function advance(job, step, closed)
  forget(job, 'holders', 'resends', 'stalls')
  if step ~= '' then
    redis.call('HSET', key('steps'), job, step)
    return lease(job)
  end
  forget(job, 'jobs', 'steps', 'children', 'admitted')
  redis.call('ZREM', key('leases'), job)
  log(closed)
end

local function drop(...)
  for _, name in ipairs({ ... }) do redis.call('UNLINK', key(name)) end
end

local function drop_jobs()
  drop('jobs', 'steps', 'children', 'admitted', 'holders', 'leases', 'resends', 'stalls', 'dead')
  redis.call('SREM', shared('troubled'), run)
end

local function drop_contents()
  drop_jobs()
  drop('log', 'rows', 'entries', 'standing', 'scores', 'traces', 'bests', 'said', 'summary')
  local islands = math.min(number('islands'), MOST_ISLANDS) -- 0.1.0 imported any number
  for island = 0, islands - 1 do drop('queue:' .. island, 'archive:' .. island) end
end

-- Marks the run as running, and wakes the schedulers.
local function activate(spec)
  drop('owner', 'holders', 'resends', 'stalls', 'summary')
  redis.call('HDEL', meta, 'ticked')
  for _, kind in ipairs(KINDS) do redis.call('HDEL', meta, kind .. '_confirmed') end -- models may change
  redis.call('HSET', meta, 'state', 'running', 'spec', spec, 'scheduled', now, 'worked', now)
  redis.call('SADD', shared('active'), run)
  redis.call('XADD', shared('wake'), 'MAXLEN', 1, '*', 'run', run)
end

-- Lets the host's chains that wait for this run go on.
local function end_waits()
  for _, ticket in ipairs(redis.call('SMEMBERS', key('waiters'))) do
    redis.call('ZADD', shared('waiters:due'), now, ticket)
  end
  drop('waiters')
end

