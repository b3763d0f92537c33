-- Logs an entry that changes no other key, once for each topic.
-- ARGV  job or '', the holder's or owner's token, topic, entry
local job, token, topic, entry = unpack(ARGV)
if may_write(job, token) and redis.call('SADD', key('said'), topic) == 1 then log(entry) end
