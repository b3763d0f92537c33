-- Reads a page of the log and the usage counters, as of one instant.
-- ARGV  the log id to start at, and the entries and the bytes from which a page is full
-- Returns {birth, log entries, counters as name and value, 1 for the last page}, or nothing for an
-- unknown run. The entries are one msgpack array of ids and values in turn, as a client takes far
-- longer over thousands of nested replies.
local COUNTERS = {
  'evals', 'reflections', 'judgements', 'turns', 'trials',
  'eval_cost', 'reflection_cost', 'judgement_cost',
  'held_cost', 'tokens', 'reflection_tokens', 'judgement_tokens', 'unpriced', 'call_millis',
  'lost_cost', 'lost_evals', 'saving', 'eval_hold', 'reflection_hold',
  'cache_hits', 'capacity', 'claims',
}
local stored = read_fields(
  meta, { 'birth', 'state', 'millis', 'ticked', 'scheduled', 'worked', unpack(COUNTERS) }
)
if not stored.birth then return false end

-- Counts the jobs that wait for a worker to call models. The other steps take no time to speak of.
local function count_waiting()
  local jobs = redis.call('ZRANGE', key('leases'), 0, -1)
  if #jobs == redis.call('HLEN', key('holders')) then return 0 end
  local waiting = 0
  for _, job in ipairs(jobs) do
    if redis.call('HEXISTS', key('holders'), job) == 0 then
      local step = redis.call('HGET', key('steps'), job)
      if step == 'mutate' or step == 'evaluate_shard' then waiting = waiting + 1 end
    end
  end
  return waiting
end

local counters = {
  'millis', (stored.millis or 0) + since_tick(stored.ticked),
  'unsettled', redis.call('HLEN', key('calls')),
  'unscheduled', now - (stored.scheduled or 0),
  'unworked', now - (stored.worked or 0),
  'waiting', count_waiting(),
  'neighbours', math.max(0, redis.call('SCARD', shared('active')) - (stored.state == 'running' and 1 or 0)),
}
local function add(name, value)
  table.insert(counters, name)
  table.insert(counters, value)
end
for _, name in ipairs(COUNTERS) do add(name, tonumber(stored[name]) or 0) end
local open = count_open(stored)
for _, kind in ipairs(KINDS) do add('open_' .. kind .. 's', open[kind]) end

local AT_ONCE = 16 -- entries, of which any may hold a long candidate
local entries, bytes, start, is_last = {}, 0, ARGV[1], false
while not is_last and #entries < 2 * tonumber(ARGV[2]) and bytes < tonumber(ARGV[3]) do
  local some = redis.call('XRANGE', key('log'), start, '+', 'COUNT', AT_ONCE)
  for _, entry in ipairs(some) do
    local size, value = #entries, entry[2][2]
    entries[size + 1], entries[size + 2], bytes = entry[1], value, bytes + #value
  end
  is_last = #some < AT_ONCE
  if not is_last then start = '(' .. some[AT_ONCE][1] end
end
return { stored.birth, cmsgpack.pack(entries), counters, is_last and 1 or 0 }
