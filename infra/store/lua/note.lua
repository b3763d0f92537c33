-- Logs a fact that changes no other key, once a topic.
-- ARGV  job or '', the holder's or owner's token, topic, fact
local job, token, topic, fact = unpack(ARGV)
if may_write(job, token) and redis.call('SADD', key('said'), topic) == 1 then log(fact) end
