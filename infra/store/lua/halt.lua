-- Ends or suspends a run. Unless it finished, its jobs are kept for a resume.
-- KEYS  meta, active runs
-- ARGV  job or '', the holder's or owner's token ('' from the run's user), run, state, Halted
-- Returns 1, or 0 for a stale writer or a run that is not on.
local job, token, run, state, halted = unpack(ARGV)
if get('state') ~= 'running' or (token ~= '' and not may_write(job, token)) then return 0 end

tick()
redis.call('HDEL', meta, 'ticked')
redis.call('HSET', meta, 'state', state)
drop('owner', 'holders')
if state == 'finished' then drop_jobs() end
redis.call('SREM', KEYS[2], run)
log(halted)
return 1
