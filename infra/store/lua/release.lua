-- Hands a step back undone, for another worker. It is no stall.
-- ARGV  job, token, ms until it is sent again
local job, token, delay = unpack(ARGV)
if not holds(job, token) then return end

forget(job, 'holders', 'resends')
lease(job, delay)
