-- Takes or keeps the right to schedule a run, and collects the jobs whose leases ran out.
-- ARGV  token, 1 to take an unowned run or 0 only to keep it
-- Returns {job, step, stalls, resends} for each such job, or nothing where the run is not ours.
local token, take = unpack(ARGV)
local stored = read_fields(meta, { 'state', 'scheduled', 'millis', 'ticked' })
local owner = redis.call('GET', key('owner'))
local vacant = stored.state == 'running' and not owner
if not (owner == token or (take == '1' and vacant)) then return false end

redis.call('SET', key('owner'), token, 'PX', OWNERSHIP)
-- Redis itself may have been away, so that no worker could give a sign of life.
local after_outage = now - (stored.scheduled or 0) >= OWNERSHIP
redis.call('HSET', meta, 'scheduled', now)
if stored.ticked then tick(stored) end -- the clock starts with the first claim

local due = {}
local until_ = after_outage and now + RESPITE or now
for _, job in ipairs(redis.call('ZRANGEBYSCORE', key('leases'), 0, until_)) do
  local held = redis.call('HEXISTS', key('holders'), job)
  if held == 1 and after_outage then
    lease(job, RESPITE)
  else
    -- A job with a holder stalled in a worker. One without was lost, or is still queued.
    if held == 1 then forget(job, 'holders', 'resends') end
    local stalls = redis.call('HINCRBY', key('stalls'), job, held)
    local resends = redis.call('HINCRBY', key('resends'), job, 1)
    lease(job)
    table.insert(due, { tonumber(job), redis.call('HGET', key('steps'), job), stalls, resends })
  end
end
return due
