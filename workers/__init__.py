"""The Celery worker, which does every job of a run.

`process/` hosts the worker and holds a lease around each task. `tasks/` has the four tasks.
`proposal/` makes children for `mutate`, and `evaluation/` scores them for `evaluate_shard`.
`context.py` is what a task works with, and `user_code/` loads and calls what the user wrote.
"""
