"""A comparison of optimizers in worlds with real prices and latencies, on a virtual clock.

`problems` builds the worlds, and `models` prices and times their calls. The `run_*` modules
are the entrants. `runs` runs them and keeps the figures, which `summary` and `plot` show.
"""
