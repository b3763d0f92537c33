-- Lets one of a parked chain's messages go on.
-- ARGV  ticket, token, ms after which its taker is thought dead
-- Returns 1, or 0 for a doubled message.
local ticket, token, patience = unpack(ARGV)
if not redis.call('ZSCORE', shared('waiters:due'), ticket) then return 0 end

redis.call('SET', shared('taken:' .. ticket), token, 'NX', 'PX', patience)
return redis.call('GET', shared('taken:' .. ticket)) == token and 1 or 0
