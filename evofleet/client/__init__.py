"""The caller's side of a run: read its inputs, start it and follow it."""
