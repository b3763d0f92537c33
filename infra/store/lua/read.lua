-- A page of the log and the books, as of one instant.
-- ARGV  the last log id seen, the page size
-- Returns {birth, log entries, counters as name and value}, or nothing for an unknown run.
local birth = get('birth')
if not birth then return false end

local counters = {
  'millis', number('millis') + since_tick(),
  'unsettled', redis.call('HLEN', key('calls')),
  'open_evals', redis.call('ZCOUNT', key('open:eval'), now, '+inf'),
  'open_reflections', redis.call('ZCOUNT', key('open:reflection'), now, '+inf'),
  'unscheduled', now - number('scheduled'),
  'unworked', now - number('worked'),
}
for _, name in ipairs({
  'evals', 'reflections', 'cache_hits', 'tokens', 'unpriced',
  'eval_cost', 'reflection_cost', 'held_cost',
}) do
  table.insert(counters, name)
  table.insert(counters, number(name))
end
return { birth, redis.call('XRANGE', key('log'), '(' .. ARGV[1], '+', 'COUNT', ARGV[2]), counters }
