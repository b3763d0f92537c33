"""This package compares optimizers in worlds with real prices and latencies, on a virtual clock.

`problems` builds the worlds, and `models` prices and times their calls. `run_evofleet` and
`run_gepa` are the entrants. `runs` runs them and keeps the figures, which `summary` prints.
"""
