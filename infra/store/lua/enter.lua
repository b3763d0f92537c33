-- Ends a mutation: its new children join the run, and the others leave their reason.
-- ARGV  job, token, Closed, Billed, then (id or '' if invalid, entry, Entered, Refused) a child
-- Returns 1 where the job goes on with a child, else 0.
local job, token, closed, billed = unpack(ARGV, 1, 4)
if not holds(job, token) then return 0 end

log(billed)
for i = 5, #ARGV, 4 do
  local id, entry, entered, refused = unpack(ARGV, i, i + 3)
  if id ~= '' and redis.call('HSETNX', key('entries'), id, entry) == 1 then
    redis.call('HSET', key('standing'), id, 0)
    redis.call('HSETNX', key('children'), job, id)
    log(entered)
  else
    log(refused)
  end
end
local has_child = redis.call('HEXISTS', key('children'), job)
advance(job, has_child == 1 and 'evaluate_shard' or '', closed)
return has_child
