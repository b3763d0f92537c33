-- Adapts a run to a provider that bills more than a call's ceiling. `bounds.py` does the same.
-- For each kind of call that has a ceiling, the run counts:
--   margin     what each call holds beyond its ceiling
--   confirmed  the replies since the last one that cost more than it held
--   bounded    the calls that are not settled, which all hold the margin
local WIDENING, HEADROOM, FIRST_CALLS = 3, 1.25, 4

-- Returns what a call of this kind and ceiling holds.
local function held_by(kind, ceiling)
  return ceiling > 0 and ceiling + counters[kind .. '_margin'] or 0
end

-- Returns how many calls of this kind may be open.
local function widest(kind) return 1 + WIDENING * counters[kind .. '_confirmed'] end

-- Holds the budget for one more call, or with `calls` of -1 for one fewer.
local function hold(kind, ceiling, calls)
  if ceiling == 0 then return end
  count('held_cost', calls * held_by(kind, ceiling))
  counters[kind .. '_bounded'] = math.max(0, counters[kind .. '_bounded'] + calls)
end

-- Learns from a settled call's cost. A new margin also covers the calls that are open or lost.
local function learn(kind, ceiling, cost)
  if cost <= held_by(kind, ceiling) then return count(kind .. '_confirmed', 1) end
  local rise = math.ceil(HEADROOM * (cost - ceiling)) - counters[kind .. '_margin']
  count(kind .. '_margin', rise)
  count('held_cost', rise * counters[kind .. '_bounded'])
  counters[kind .. '_confirmed'] = 0
end

