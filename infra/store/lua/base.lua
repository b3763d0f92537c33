-- Starts every script. KEYS[1] is the prefix of all our keys.
-- A script may run twice, because a client retries when a reply is lost.
-- A full Redis refuses a script at its first write, unless that write removes something. So a
-- script that must work then starts with a removal.

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local LEASE = 8000 -- ms that a job, an open call or a flight outlives its last sign of life

local function shared(name) return KEYS[1] .. name end

