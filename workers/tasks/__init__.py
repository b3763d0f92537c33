"""The four Celery tasks, one a module, and the checks that come before their first call.

A job's chain is `mutate`, `evaluate_shard`, `promote`, `migrate`. Each returns whether it goes on.
It ends early where the rest has nothing to do, as each task waits its turn in a queue.
"""
