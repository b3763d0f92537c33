-- A worker's sign of life for a job and its open calls. Calls stay open when the job is lost.
-- ARGV  job, token, then (call, kind, flight key or '') an open call
-- Returns 1, or 0 where the job is no longer held.
local job, token = unpack(ARGV, 1, 2)
for i = 3, #ARGV, 3 do
  local call, kind, flight = unpack(ARGV, i, i + 2)
  redis.call('ZADD', key('open:' .. kind), 'XX', now + LEASE, call)
  if flight ~= '' and redis.call('GET', flight) == call then
    redis.call('PEXPIRE', flight, LEASE)
  end
end
if not holds(job, token) then return 0 end

lease(job)
redis.call('HSET', meta, 'worked', now)
return 1
