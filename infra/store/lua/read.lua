-- Reads a page of the log and the usage counters, as of one instant.
-- ARGV  the log id to start at, the page size
-- Returns {birth, log entries, counters as name and value}, or nothing for an unknown run.
local COUNTERS = {
  'evals', 'reflections', 'judgements', 'turns', 'trials',
  'eval_cost', 'reflection_cost', 'judgement_cost',
  'held_cost', 'tokens', 'reflection_tokens', 'judgement_tokens', 'unpriced', 'call_millis',
  'lost_cost', 'lost_evals', 'saving', 'cache_hits', 'capacity', 'claims',
}
local stored = read_fields(
  meta, { 'birth', 'state', 'millis', 'ticked', 'scheduled', 'worked', unpack(COUNTERS) }
)
if not stored.birth then return false end

local counters = {
  'millis', (stored.millis or 0) + since_tick(stored.ticked),
  'unsettled', redis.call('HLEN', key('calls')),
  'unscheduled', now - (stored.scheduled or 0),
  'unworked', now - (stored.worked or 0),
  'waiting', redis.call('ZCARD', key('leases')) - redis.call('HLEN', key('holders')),
  'neighbours', math.max(0, redis.call('SCARD', shared('active')) - (stored.state == 'running' and 1 or 0)),
}
local function add(name, value)
  table.insert(counters, name)
  table.insert(counters, value)
end
for _, name in ipairs(COUNTERS) do add(name, tonumber(stored[name]) or 0) end
local open = count_open(stored)
for _, kind in ipairs(KINDS) do add('open_' .. kind .. 's', open[kind]) end
return { stored.birth, redis.call('XRANGE', key('log'), ARGV[1], '+', 'COUNT', ARGV[2]), counters }
