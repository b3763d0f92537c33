"""The I/O that workers, schedulers and clients share.

    store           runs, leases, the cache and the rate limiter, in Redis
    models          calls to models, with their retries and prices
    broker          the Celery app of evofleet's own processes
    embedded        local mode: the Redis, worker and scheduler that a command starts itself
    observability   logs, heartbeats, health probes and Prometheus metrics

`deploy` has files for Docker, Kubernetes and systemd.
"""
