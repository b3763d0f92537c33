-- Gives one worker a step of a job. A late or doubled message gets nothing.
-- ARGV  job, token, step, the stalls from which a job is refused as a possible poison job
-- Returns {birth, spec, packed job, its child or nothing}, or 'poison', or nothing.
local job, token, step, poison_stalls = unpack(ARGV)
local stored = read_fields(meta, { 'state', 'birth', 'spec', 'millis', 'ticked', 'claims' })
if stored.state ~= 'running' or redis.call('HGET', key('steps'), job) ~= step then return false end
if redis.call('HEXISTS', key('dead'), job) == 1 then return false end
if (redis.call('HGET', key('holders'), job) or token) ~= token then return false end
local stalls = tonumber(redis.call('HGET', key('stalls'), job)) or 0
if poison_stalls ~= '' and stalls >= tonumber(poison_stalls) then return 'poison' end

redis.call('HSET', key('holders'), job, token)
lease(job)
local claims = (stored.claims or 0) + 1
tick(stored, 'worked', now, 'claims', claims)
-- Wakes a scheduler that is holding this run's next job back.
redis.call('XADD', key('claims'), 'MAXLEN', 1, '0-' .. claims, 'job', job)
return {
  stored.birth,
  stored.spec,
  redis.call('HGET', key('jobs'), job),
  redis.call('HGET', key('children'), job),
}
