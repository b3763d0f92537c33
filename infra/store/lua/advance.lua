-- Ends a step.
-- ARGV  job, token, the next step or '' to close the job, Closed
-- Returns 1, or 0 for a stale holder.
local job, token, step, closed = unpack(ARGV)
if not holds(job, token) then return 0 end

advance(job, step, closed)
return 1
