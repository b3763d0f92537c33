-- Takes or keeps the right to schedule a run, and collects the jobs whose leases ran out.
-- ARGV  token, 1 to take an unowned run or 0 only to keep it
-- Returns {job, step, stalls} for each job to send again, or nothing where the run is not ours.
local OWNERSHIP, LONGEST_WAIT = 5000, 60000
local token, take = unpack(ARGV)
local vacant = get('state') == 'running' and redis.call('EXISTS', key('owner')) == 0
if not (owns(token) or (take == '1' and vacant)) then return false end

redis.call('SET', key('owner'), token, 'PX', OWNERSHIP)
redis.call('HSET', meta, 'scheduled', now)
if get('ticked') then tick() end -- the clock starts with the first claim

local due = {}
for _, job in ipairs(redis.call('ZRANGEBYSCORE', key('leases'), 0, now)) do
  -- A job with a holder stalled in a worker. One without may only be queued, so it backs off.
  local stalls = redis.call('HINCRBY', key('stalls'), job, redis.call('HDEL', key('holders'), job))
  local resends = redis.call('HINCRBY', key('resends'), job, 1)
  redis.call('ZADD', key('leases'), now + math.min(LONGEST_WAIT, LEASE * resends), job)
  table.insert(due, { tonumber(job), redis.call('HGET', key('steps'), job), stalls })
end
return due
