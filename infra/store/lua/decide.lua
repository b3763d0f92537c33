-- Applies a promotion decision, once for each rung. The candidate joins its island's queue for
-- the next rung, enters the archive, or is pruned.
-- ARGV  job or '', the holder's or owner's token, candidate, rung, verdict, Decided,
--       its mean score if archived, then its islands, its own first
-- Returns 1, or 0 for a stale writer or a rung that has its verdict.
local job, token, candidate, rung, verdict, decided, quality, home = unpack(ARGV, 1, 8)
local standing = redis.call('HGET', key('standing'), candidate)
local open = standing == rung or (verdict == 'forced' and standing == 'pruned at ' .. rung)
if not (open and may_write(job, token)) then return 0 end

redis.call('ZREM', key('queue:' .. home), candidate)
if verdict == 'pruned' then
  standing = 'pruned at ' .. rung
elseif verdict == 'archived' then
  standing = 'archived'
  for i = 8, #ARGV do redis.call('ZADD', key('archive:' .. ARGV[i]), quality, candidate) end
else
  standing = rung + 1
  redis.call('ZADD', key('queue:' .. home), standing, candidate)
end
redis.call('HSET', key('standing'), candidate, standing)
log(decided)
return 1
