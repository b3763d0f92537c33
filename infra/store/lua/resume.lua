-- Starts a run again under this spec. Its open jobs fall due at once.
-- KEYS  meta, active runs, wake
-- ARGV  run, birth, spec, Started
-- Returns 1, or 0 where the run was replaced meanwhile.
local run, birth, spec, started = unpack(ARGV)
if get('birth') ~= birth then return 0 end

activate(run, spec, started)
for _, job in ipairs(redis.call('HKEYS', key('jobs'))) do
  redis.call('ZADD', key('leases'), 0, job)
end
return 1
