-- Gives a run up, so that another scheduler need not wait for the ownership to lapse.
-- ARGV  owner's token
if owns(ARGV[1]) then drop('owner') end
