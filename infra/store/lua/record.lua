-- Stores results. The first for a field wins, but a later retry replaces a provider's failure.
-- It needs no lease: what was paid for is kept.
-- A result has: birth, field (candidate/row), outcome, trace, entry (Scored), score unless it
--   failed, hit for a cache hit, and problem where each problem's best results are kept.
-- Its answer is 1 where it was stored, else 0.
local KEPT = 10

local function rank(result)
  local packed = redis.call('HGET', key('bests'), result.problem)
  local bests, place = packed and cmsgpack.unpack(packed) or {}, 1
  while bests[place] and bests[place][1] >= result.score do place = place + 1 end
  table.insert(bests, place, { result.score, result.field })
  bests[KEPT + 1] = nil
  redis.call('HSET', key('bests'), result.problem, cmsgpack.pack(bests))
end

local function store(result)
  if redis.call('HSETNX', key('scores'), result.field, result.outcome) == 1 then return true end
  local old = cmsgpack.unpack(redis.call('HGET', key('scores'), result.field))[2]
  local retry = cmsgpack.unpack(result.outcome)[2].retry or 0
  if old.fault ~= 'provider' or old.refused or (old.retry or 0) >= retry then return false end
  redis.call('HSET', key('scores'), result.field, result.outcome)
  return true
end

local function record_all(results)
  local answers, hits = {}, 0
  for i, result in ipairs(results) do
    answers[i] = result.birth == stored.birth and store(result) and 1 or 0
    if answers[i] == 1 then
      gather('HSET', key('traces'), result.field, result.trace)
      if result.score then count('successes', 1) end
      if result.hit then hits = hits + 1 end
      if result.problem then rank(result) end
      log(result.entry)
    end
  end
  count('cache_hits', hits)
  if hits > 0 then redis.call('HINCRBY', shared('cache:meta'), 'hits', hits) end
  return answers
end

