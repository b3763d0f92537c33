-- Copies an elite into a neighbour's archive, with its score, unless it is there already.
-- ARGV  job, token, candidate, source island, target island, Migrated
local job, token, candidate, source, target, migrated = unpack(ARGV)
if not holds(job, token) then return end

local quality = redis.call('ZSCORE', key('archive:' .. source), candidate)
if redis.call('ZADD', key('archive:' .. target), 'NX', quality, candidate) == 1 then
  log(migrated)
end
