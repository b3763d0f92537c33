"""The worker as a process: its Celery app, its start and stop, and the lease around each task."""
