-- Dead-letters a job that kills its workers. It is no longer sent, and is kept, for a retry.
-- ARGV  owner's token, job, DeadLettered
local token, job, entry = unpack(ARGV)
if not owns(token) or redis.call('HEXISTS', key('jobs'), job) == 0 then return end
if redis.call('HSETNX', key('dead'), job, entry) == 0 then return end

forget(job, 'holders', 'resends', 'stalls')
redis.call('ZREM', key('leases'), job)
redis.call('SADD', shared('troubled'), run)
log(entry)
