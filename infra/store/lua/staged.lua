-- A new run's keys are written under a staging name, where they expire, and are then renamed.
-- staging.py describes them in msgpack: the start of the keys, the pieces so far, and their names.
local staging, pieces, staged_names = unpack(cmsgpack.unpack(ARGV[1]))
local LAPSED = 'the data that was sent so far has expired or was lost, so nothing was stored. Try again'

local function pieces_written() return tonumber(redis.call('GET', staging .. 'pieces')) or 0 end

-- Returns whether every piece is still there. Expiry, eviction or a failover may have taken some.
local function is_whole()
  for _, name in ipairs(staged_names) do
    if redis.call('EXISTS', staging .. name) == 0 then return false end
  end
  return pieces_written() == pieces
end

local function adopt()
  for _, name in ipairs(staged_names) do
    redis.call('RENAME', staging .. name, key(name))
    redis.call('PERSIST', key(name))
  end
  redis.call('DEL', staging .. 'pieces')
end

