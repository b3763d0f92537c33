-- Evicts the oldest replies while the cache is too large or they are too old.
-- ARGV  the most bytes, the greatest age in ms, the most to evict in this call
-- Returns how many it evicted.
-- @include cache
local max_bytes, max_age, most = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local bytes = tonumber(redis.call('HGET', shared('cache:meta'), 'bytes')) or 0
for evicted = 0, most - 1 do
  local oldest, made = unpack(redis.call('ZRANGE', shared('cache:made'), 0, 0, 'WITHSCORES'))
  if not oldest or (bytes <= max_bytes and now - made < max_age) then return evicted end
  bytes = evict(oldest)
end
return most
