-- Gives one worker a step of a job. A late or doubled message gets nothing.
-- ARGV  job, token, step
-- Returns {birth, spec, packed job, its child or nothing}, or nothing.
local job, token, step = unpack(ARGV)
if get('state') ~= 'running' or redis.call('HGET', key('steps'), job) ~= step then return false end
if redis.call('HSETNX', key('holders'), job, token) == 0 and not holds(job, token) then
  return false
end

lease(job)
tick()
redis.call('HSET', meta, 'worked', now)
return {
  get('birth'),
  get('spec'),
  redis.call('HGET', key('jobs'), job),
  redis.call('HGET', key('children'), job),
}
