-- Creates a run from its staged rows, seeds and log, or replaces one that never scored. Spend is
-- kept. A birth is an incarnation id, which tells apart two runs that had the same name.
-- ARGV  what is staged, birth, the birth to replace or '', identity, spec, islands
-- Returns 1, or 0 where someone else took the name first.
-- @include staged
local birth, replaces, identity, spec, islands = unpack(ARGV, 2)
if get('birth') == birth then return 1 end
if (get('birth') or '') ~= replaces or number('successes') > 0 then return 0 end
if not is_whole() then return redis.error_reply(LAPSED) end

redis.call('ZADD', shared('runs'), now, run)
drop_contents()
adopt()
redis.call('HSET', meta, 'birth', birth, 'identity', identity, 'islands', islands, 'last_job', 0)
activate(spec)
return 1
