-- Starts every script. KEYS[1] is the prefix of all our keys.
-- connection.py declares LEASE, OWNERSHIP and RESPITE above it, in ms, from infra/durations.py.
-- A script may run twice, because a client retries when a reply is lost.
-- A full Redis refuses a script at its first write, unless that write removes something. So a
-- script that must work then starts with a removal.

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function shared(name) return KEYS[1] .. name end

-- Returns these fields of a hash by name, from one command. One that is missing is false.
local function read_fields(hash, names)
  local found = {}
  if #names == 0 then return found end
  for i, value in ipairs(redis.call('HMGET', hash, unpack(names))) do found[names[i]] = value end
  return found
end

