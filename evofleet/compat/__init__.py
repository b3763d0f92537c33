"""Modules that let scripts for gepa and TurboGEPA run on evofleet with new imports alone.

It translates their arguments into those of `evofleet.optimize`. docs/migrating.md has the map.
"""
