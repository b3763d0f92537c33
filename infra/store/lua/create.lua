-- Creates a run with its seeds and rows, or replaces one that never scored. Spend is kept.
-- KEYS  meta, active runs, wake, all runs
-- ARGV  run, birth, the birth to replace or '', identity, spec, Started, islands, seed count,
--       then (id, entry, Entered) a seed, then (id, example) a row
-- Returns 1, or 0 where someone else took the name first.
local run, birth, replaces, identity, spec, started, islands, seeds = unpack(ARGV, 1, 8)
if get('birth') == birth then return 1 end
if (get('birth') or '') ~= replaces or number('successes') > 0 then return 0 end

drop_jobs()
drop('log', 'rows', 'entries', 'standing', 'scores', 'traces', 'said')
for island = 0, number('islands') - 1 do drop('queue:' .. island, 'archive:' .. island) end

redis.call('HSET', meta, 'birth', birth, 'identity', identity, 'islands', islands, 'last_job', 0)
redis.call('ZADD', KEYS[4], now, run)
activate(run, spec, started)
local first_row = 9 + 3 * seeds
for i = 9, first_row - 1, 3 do
  redis.call('HSET', key('entries'), ARGV[i], ARGV[i + 1])
  redis.call('HSET', key('standing'), ARGV[i], 0)
  log(ARGV[i + 2])
end
for i = first_row, #ARGV, 2 do redis.call('HSET', key('rows'), ARGV[i], ARGV[i + 1]) end
return 1
