-- Reads a page of the log and the usage counters, as of one instant.
-- ARGV  the log id to start at, the page size
-- Returns {birth, log entries, counters as name and value}, or nothing for an unknown run.
local birth = get('birth')
if not birth then return false end

local counters = {
  'millis', number('millis') + since_tick(),
  'unsettled', redis.call('HLEN', key('calls')),
  'unscheduled', now - number('scheduled'),
  'unworked', now - number('worked'),
  'waiting', redis.call('ZCARD', key('leases')) - redis.call('HLEN', key('holders')),
  'neighbours', redis.call('SCARD', shared('active')) - redis.call('SISMEMBER', shared('active'), run),
}
local function add(name, value)
  table.insert(counters, name)
  table.insert(counters, value or number(name))
end
for _, name in ipairs({ 'cache_hits', 'tokens', 'unpriced', 'held_cost', 'capacity', 'claims' }) do
  add(name)
end
for _, name in ipairs({ 'reflection_tokens', 'judgement_tokens', 'call_millis' }) do add(name) end
for _, kind in ipairs(KINDS) do
  add(kind .. 's')
  add(kind .. '_cost')
  add('open_' .. kind .. 's', redis.call('ZCOUNT', key('open:' .. kind), now, '+inf'))
end
return { birth, redis.call('XRANGE', key('log'), ARGV[1], '+', 'COUNT', ARGV[2]), counters }
