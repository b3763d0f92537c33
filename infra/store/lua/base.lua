-- Starts every script. KEYS[1] is the prefix of all our keys.
-- connection.py declares LEASE, OWNERSHIP and RESPITE above it, in ms, from infra/durations.py.
-- A script may run twice, because a client retries when a reply is lost.
-- A full Redis refuses a script at its first write, unless that write removes something. So a
-- script that must work then starts with a removal.

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function shared(name) return KEYS[1] .. name end

