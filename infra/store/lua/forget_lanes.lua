-- Removes the lanes that no call has used lately, with what was learned of them.
-- ARGV  ms
for _, id in ipairs(redis.call('SMEMBERS', shared('lanes'))) do
  local lane = shared('lane:' .. id)
  if now - (tonumber(redis.call('HGET', lane, 'used')) or 0) >= tonumber(ARGV[1]) then
    redis.call('UNLINK', lane, lane .. ':open', lane .. ':line', lane .. ':due')
    redis.call('SREM', shared('lanes'), id)
  end
end
