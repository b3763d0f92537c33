"""Builds a run's plan from its options: the problem, seeds, models, scoring and strategies.

Nothing here reads Redis or starts a process, so bad input is found before anything is spent.
"""
