-- Ends a mutation: its new children join the run, and the others leave their reason.
-- ARGV  job, token, Closed, Billed, the field and the trace of its requests and replies or '',
--       then (id or '' if invalid, entry, Entered, Refused) a child
-- Returns 1 where the job goes on with a child, else 0.
local job, token, closed, billed, field, trace = unpack(ARGV, 1, 6)
if not holds(job, token) then return 0 end

log(billed)
for i = 7, #ARGV, 4 do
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
if has_child == 1 and trace ~= '' then redis.call('HSET', key('traces'), field, trace) end
advance(job, has_child == 1 and 'evaluate_shard' or '', closed)
return has_child
