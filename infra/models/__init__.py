"""Calls to models.

`gateway` is the entry point: it sends each call and retries it. A call is charged to its run in
`infra/store/call_accounting.py`, which the gateway goes through. `routing` picks one of the
`transports`, `failures` classifies errors, and `request` and `prices` say what a call can cost and
did cost.
"""
