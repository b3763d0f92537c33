-- Creates a run with its seeds and rows, or replaces one that never scored. Spend is kept.
-- A birth is an incarnation id, which tells apart two runs that had the same name.
-- ARGV  birth, the birth to replace or '', identity, spec, Started, islands, seed count,
--       then (id, entry, Entered) a seed, then (id, example) a row
-- Returns 1, or 0 where someone else took the name first.
local birth, replaces, identity, spec, started, islands, seeds = unpack(ARGV, 1, 7)
if get('birth') == birth then return 1 end
if (get('birth') or '') ~= replaces or number('successes') > 0 then return 0 end

redis.call('ZADD', shared('runs'), now, run)
drop_contents()
redis.call('HSET', meta, 'birth', birth, 'identity', identity, 'islands', islands, 'last_job', 0)
activate(spec, started)
local first_row = 8 + 3 * seeds
for i = 8, first_row - 1, 3 do
  redis.call('HSET', key('entries'), ARGV[i], ARGV[i + 1])
  redis.call('HSET', key('standing'), ARGV[i], 0)
  log(ARGV[i + 2])
end
for i = first_row, #ARGV, 2 do redis.call('HSET', key('rows'), ARGV[i], ARGV[i + 1]) end
return 1
