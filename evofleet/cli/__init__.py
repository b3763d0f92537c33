"""The `evofleet` command."""
