-- Writes the next piece of a new run, and renews the expiry of all pieces. staging.py bounds it.
-- ARGV  what is staged, ms to keep it, the key's name, its type, then (field, value) a pair
-- @include staged
local millis, name, kind = unpack(ARGV, 2, 4)
if pieces_written() == pieces + 1 then return end
if not is_whole() then return redis.error_reply(LAPSED) end

local target = staging .. name
local write = ({
  hash = function(field, value) return redis.pcall('HSET', target, field, value) end,
  stream = function(id, entry) return redis.pcall('XADD', target, id, 'fact', entry) end,
  zset = function(member, score) return redis.pcall('ZADD', target, score, member) end,
  set = function(member) return redis.pcall('SADD', target, member) end,
})[kind]
for i = 5, #ARGV, 2 do
  local reply = write(ARGV[i], ARGV[i + 1])
  if type(reply) == 'table' then -- an error, and the key may have no expiry yet
    redis.call('PEXPIRE', target, millis)
    return reply
  end
end
redis.call('SET', staging .. 'pieces', pieces + 1, 'PX', millis)
for _, each in ipairs({ name, unpack(staged_names) }) do redis.call('PEXPIRE', staging .. each, millis) end
