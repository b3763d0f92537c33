"""The peers' front doors, translated onto `evofleet.optimize`. docs/migrating.md has the map."""
