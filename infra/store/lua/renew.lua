-- Renews the leases of a job and its open calls. Calls stay open when the job is lost.
-- ARGV  job, token, then (call, kind, cache key or '', lane or '') an open call
-- Returns 1 while the calls' replies are wanted, also by a later holder of the job, else 0.
local job, token = unpack(ARGV, 1, 2)
for i = 3, #ARGV, 4 do
  local call, kind, cache_key, lane = unpack(ARGV, i, i + 3)
  redis.call('ZADD', key('open:' .. kind), 'XX', now + LEASE, call)
  if lane ~= '' then
    redis.call('ZADD', shared('lane:' .. lane .. ':open'), 'XX', 'GT', now + LEASE, call)
  end
  local flight = shared('flight:' .. cache_key)
  if redis.call('GET', flight) == call then redis.call('PEXPIRE', flight, LEASE) end
end
if not holds(job, token) then
  local goes_on = get('state') == 'running' or get('state') == 'paused'
  return goes_on and redis.call('HEXISTS', key('jobs'), job) or 0
end

lease(job)
redis.call('HSET', meta, 'worked', now)
return 1
