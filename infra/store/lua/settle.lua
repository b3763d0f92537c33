-- Closes a call's account and frees its slot. A reply enters the cache in the same step.
-- KEYS  meta, and for a cacheable call its cache key and its flight key
-- ARGV  call, kind, 'answered', 'refused' or 'lost', tokens, cost or '' if unknown, reply or ''
local cache, flight = KEYS[2], KEYS[3]
local call, kind, ending, tokens, cost, reply = unpack(ARGV)
local held = redis.call('HGET', key('calls'), call)
if not held then return end

redis.call('ZREM', key('open:' .. kind), call)
if flight and redis.call('GET', flight) == call then redis.call('DEL', flight) end
if ending == 'lost' then return end -- it may have been billed, so it stays counted and held

redis.call('HDEL', key('calls'), call)
redis.call('HINCRBY', meta, 'held_cost', 0 - held)
if ending == 'refused' then
  redis.call('HINCRBY', meta, kind .. 's', -1)
  return
end
redis.call('HINCRBY', meta, 'tokens', tokens)
if cost == '' then
  redis.call('HINCRBY', meta, 'unpriced', 1)
else
  redis.call('HINCRBY', meta, kind .. '_cost', cost)
end
if reply ~= '' then redis.call('SET', cache, reply, 'NX') end
