-- The cache of replies is a hash, with the time that each entry was made, and their total size.
local OVERHEAD = 300 -- bytes that Redis needs for an entry, beside the reply

-- Stores replies by their cache keys. A key keeps the reply that it has.
local function remember(replies)
  local made, bytes = {}, 0
  for cache_key, reply in pairs(replies) do
    if redis.call('HSETNX', shared('cache'), cache_key, reply) == 1 then
      table.insert(made, now)
      table.insert(made, cache_key)
      bytes = bytes + #reply + OVERHEAD
    end
  end
  if bytes == 0 then return end
  redis.call('ZADD', shared('cache:made'), unpack(made))
  redis.call('HINCRBY', shared('cache:meta'), 'bytes', bytes)
end

-- Removes a reply, and returns the size of what is left.
local function evict(cache_key)
  local size = redis.call('HSTRLEN', shared('cache'), cache_key) + OVERHEAD
  redis.call('HDEL', shared('cache'), cache_key)
  redis.call('ZREM', shared('cache:made'), cache_key)
  return redis.call('HINCRBY', shared('cache:meta'), 'bytes', -size)
end

