-- Stores one result. The first wins, but a later retry replaces a provider's failure.
-- It needs no lease: what was paid for is kept.
-- ARGV  birth, candidate/row, outcome, trace, Scored, 1 for a success, 1 for a cache hit,
--       and where each problem's best results are kept, the problem and the score
local KEPT = 10
local birth, field, outcome, trace, scored, success, hit, problem, score = unpack(ARGV)
if get('birth') ~= birth then return end
if redis.call('HSETNX', key('scores'), field, outcome) == 0 then
  local old = cmsgpack.unpack(redis.call('HGET', key('scores'), field))[2]
  local retry = cmsgpack.unpack(outcome)[2].retry or 0
  if old.fault ~= 'provider' or old.refused or (old.retry or 0) >= retry then return end
  redis.call('HSET', key('scores'), field, outcome)
end

redis.call('HSET', key('traces'), field, trace)
redis.call('HINCRBY', meta, 'successes', success)
if hit == '1' then
  redis.call('HINCRBY', meta, 'cache_hits', 1)
  redis.call('HINCRBY', shared('cache:meta'), 'hits', 1)
end
if problem then
  local packed = redis.call('HGET', key('bests'), problem)
  local bests, place = packed and cmsgpack.unpack(packed) or {}, 1
  while bests[place] and bests[place][1] >= tonumber(score) do place = place + 1 end
  table.insert(bests, place, { tonumber(score), field })
  bests[KEPT + 1] = nil
  redis.call('HSET', key('bests'), problem, cmsgpack.pack(bests))
end
log(scored)
