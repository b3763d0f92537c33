-- The cache of replies is a hash, with the time that each entry was made, and their total size.
local OVERHEAD = 300 -- bytes that Redis needs for an entry, beside the reply

local function remember(cache_key, reply)
  if redis.call('HSETNX', shared('cache'), cache_key, reply) == 0 then return end
  redis.call('ZADD', shared('cache:made'), now, cache_key)
  redis.call('HINCRBY', shared('cache:meta'), 'bytes', #reply + OVERHEAD)
end

-- Removes a reply, and returns the size of what is left.
local function evict(cache_key)
  local size = redis.call('HSTRLEN', shared('cache'), cache_key) + OVERHEAD
  redis.call('HDEL', shared('cache'), cache_key)
  redis.call('ZREM', shared('cache:made'), cache_key)
  return redis.call('HINCRBY', shared('cache:meta'), 'bytes', -size)
end

