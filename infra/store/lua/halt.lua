-- Ends or suspends a run. Unless it finished, its jobs are kept for a resume.
-- ARGV  job or '', the holder's or owner's token ('' from the run's user), state, Halted
local job, token, state, halted = unpack(ARGV)
local before = get('state')
local cancels = state == 'cancelled' and before and before ~= 'finished' and before ~= state
if not (before == 'running' or cancels) then return end
if token ~= '' and not may_write(job, token) then return end

drop('owner', 'holders')
tick(read_fields(meta, { 'millis', 'ticked' }))
redis.call('HDEL', meta, 'ticked')
redis.call('HSET', meta, 'state', state)
if state == 'finished' then drop_jobs() end
if state ~= 'paused' then end_waits() end
redis.call('SREM', shared('active'), run)
log(halted)
