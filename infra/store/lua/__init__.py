"""Each script here is one atomic operation on Redis.

Every script is sent after base.lua, and one that works on a run also after run.lua. The others
that a script names in an `@include` line are libraries: batch.lua, cache.lua, lane.lua, staged.lua,
and the four parts of account.lua, which are bound.lua, settle.lua, record.lua and reserve.lua.
"""
