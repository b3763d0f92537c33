"""Logs, metrics and probes, which show operators what a worker or scheduler is doing.

`logs` formats log records, `heartbeat` reports a process to Redis, `http` serves health probes and
metrics, and `prometheus` defines those metrics.
"""
