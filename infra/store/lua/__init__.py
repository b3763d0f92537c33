"""Each script here is one atomic operation on Redis.

Every script is sent after base.lua, and one that works on a run also after run.lua. lane.lua and
cache.lua are libraries, which a script names in an `@include` line.
"""
