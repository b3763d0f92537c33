-- Opens a job. If it starts a candidate's rung, the candidate leaves its island's queue.
-- ARGV  owner's token, job, packed job, first step, Admitted, island, candidate, rung or ''
-- Returns 1, or 0 for a stale owner.
local token, job, packed, step, admitted, island, candidate, rung = unpack(ARGV)
if not owns(token) then return 0 end
if tonumber(job) <= number('last_job') then return 1 end

redis.call('HSET', meta, 'last_job', job)
redis.call('HSET', key('jobs'), job, packed)
redis.call('HSET', key('steps'), job, step)
redis.call('HSET', key('admitted'), job, now)
lease(job)
if redis.call('HGET', key('standing'), candidate) == rung then
  redis.call('ZREM', key('queue:' .. island), candidate)
end
log(admitted)
return 1
