-- Stores one result. The first wins. It needs no lease: what was paid for is kept.
-- ARGV  birth, candidate/row, outcome, trace, Scored, 1 for a success, 1 for a cache hit
local birth, field, outcome, trace, scored, success, hit = unpack(ARGV)
if get('birth') ~= birth or redis.call('HSETNX', key('scores'), field, outcome) == 0 then return end

redis.call('HSET', key('traces'), field, trace)
redis.call('HINCRBY', meta, 'successes', success)
if hit == '1' then
  redis.call('HINCRBY', meta, 'cache_hits', 1)
  redis.call('HINCRBY', shared('cache:meta'), 'hits', 1)
end
log(scored)
