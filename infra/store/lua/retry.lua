-- Makes a dead-lettered job fall due.
-- ARGV  job, Retried
local job, retried = unpack(ARGV)
if redis.call('HDEL', key('dead'), job) == 0 then return end

lease(job, 0)
if redis.call('EXISTS', key('dead')) == 0 then redis.call('SREM', shared('troubled'), run) end
log(retried)
