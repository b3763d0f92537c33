"""The store holds every run, the reply cache and the limiter. For users it is always Redis.

- `protocols` says what can be done to a stored run. `run_store` does it on Redis, with the scripts
  in `lua/`, and `memory` does it in memory for tests and benchmarks.
- On either, `worker_writes` and `scheduler_writes` write under a lease, `call_accounting` charges
  calls, `log_reader` folds the log into a run state, and `reads` fetches single records.
- The other modules are the connection, the encoding, and what a whole fleet shares in Redis.
"""
