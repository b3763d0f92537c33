-- Settles calls, records results and reserves calls, in that order, for all that a process has
-- due on this run. What they share is read once and written once. account.py bounds their number.
-- ARGV  the settlements, results and reservations: three lists of maps, in msgpack
-- Returns three lists of answers. Where Redis is full, a result or a reservation gets that error.
-- @include batch
local settlements, results, reservations = unpack(cmsgpack.unpack(ARGV[1]))

local COUNTERS = {
  'evals', 'reflections', 'judgements', 'turns', 'trials',
  'eval_cost', 'reflection_cost', 'judgement_cost',
  'held_cost', 'tokens', 'reflection_tokens', 'judgement_tokens', 'unpriced', 'call_millis',
  'lost_cost', 'lost_evals', 'saving', 'eval_hold', 'reflection_hold',
  'failed_calls', 'successes', 'cache_hits', 'capacity', 'worked',
}
for _, kind in ipairs(KINDS) do
  for _, name in ipairs({ '_margin', '_confirmed', '_bounded' }) do table.insert(COUNTERS, kind .. name) end
end
local stored = read_fields(meta, { 'birth', unpack(COUNTERS) })
local counters, counters_before = {}, {}
for _, name in ipairs(COUNTERS) do
  counters[name] = tonumber(stored[name]) or 0
  counters_before[name] = counters[name]
end
local function count(name, amount) counters[name] = counters[name] + amount end

local call_ids = pluck(settlements, 'call')
for _, each in ipairs(reservations) do table.insert(call_ids, each.call) end
local ceilings = read_fields(key('calls'), call_ids) -- of the calls that are not settled

-- A full Redis must take a settlement, and must start no call. Once a script has written, Redis
-- refuses it nothing, so a write that changes nothing asks first.
local refusal
if stored.birth and (#reservations > 0 or (#settlements > 0 and #results > 0)) then
  local reply = redis.pcall('HSETNX', meta, 'birth', stored.birth)
  refusal = type(reply) == 'table' and reply
end

local function refuse(items)
  local answers = {}
  for i = 1, #items do answers[i] = refusal end
  return answers
end

-- @include lane
-- @include cache
-- @include bound
-- @include settle
-- @include record
-- @include reserve
local settled = settle_all(settlements)
flush() -- the slots that they free are counted below
local recorded = (refusal and refuse or record_all)(results)
local reserved = (refusal and refuse or reserve_all)(reservations)
save_lanes()
gather_changes(meta, counters, counters_before)
flush()
return { settled, recorded, reserved }
