-- Shared by every script. KEYS[1] is a run's `meta` hash; its other keys stand beside it.
-- A script may run twice, because a client retries when a reply is lost.

local meta = KEYS[1]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local KINDS = { 'eval', 'reflection', 'judgement' } -- of paid calls
local LEASE = 8000 -- ms that a job, an open call or a flight outlives its last sign of life
local LONGEST_TICK = 3000 -- a longer gap was an outage, and is not the run's time

local function key(name) return string.sub(meta, 1, -#'meta' - 1) .. name end
local function get(field) return redis.call('HGET', meta, field) end
local function number(field) return tonumber(get(field)) or 0 end
local function log(fact) redis.call('XADD', key('log'), '*', 'fact', fact) end

-- A halt clears the owner and the holders, so either of these also proves that the run is on.
local function owns(token) return redis.call('GET', key('owner')) == token end
local function holds(job, token) return redis.call('HGET', key('holders'), job) == token end
local function may_write(job, token)
  if job == '' then return owns(token) end
  return holds(job, token)
end

local function since_tick()
  return math.max(0, math.min(LONGEST_TICK, now - (tonumber(get('ticked')) or now)))
end

local function tick()
  redis.call('HINCRBY', meta, 'millis', since_tick())
  redis.call('HSET', meta, 'ticked', now)
end

local function lease(job)
  redis.call('ZADD', key('leases'), now + LEASE, job)
end

-- Hands a job to its next step, or closes it where there is none.
local function advance(job, step, closed)
  redis.call('HDEL', key('holders'), job)
  redis.call('HDEL', key('resends'), job)
  if step ~= '' then
    redis.call('HSET', key('steps'), job, step)
    return lease(job)
  end
  for _, name in ipairs({ 'jobs', 'steps', 'children', 'stalls' }) do
    redis.call('HDEL', key(name), job)
  end
  redis.call('ZREM', key('leases'), job)
  log(closed)
end

local function drop(...)
  for _, name in ipairs({ ... }) do redis.call('DEL', key(name)) end
end

local function drop_jobs()
  drop('jobs', 'steps', 'children', 'holders', 'leases', 'resends', 'stalls')
end

-- Puts a run in the schedulers' hands. KEYS[2] is the set of active runs; KEYS[3] wakes them.
local function activate(run, spec, started)
  drop('owner', 'holders', 'resends', 'stalls')
  redis.call('HDEL', meta, 'ticked')
  redis.call('HSET', meta, 'state', 'running', 'spec', spec, 'scheduled', now, 'worked', now)
  log(started)
  redis.call('SADD', KEYS[2], run)
  redis.call('XADD', KEYS[3], 'MAXLEN', 1, '*', 'run', run)
end

