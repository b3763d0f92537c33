"""This package calls models.

`gateway` is the entry point: it charges each call to the run, sends it and retries it. `routing`
picks one of the `transports`, `failures` classifies errors, and `request` and `prices` say what a
call can cost and did cost.
"""
