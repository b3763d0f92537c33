"""Evaluating one candidate on one row.

A rollout (`rollout.py`, with one module for each kind in `kinds/`) runs the candidate. `scorer.py`
turns what it did into a score and feedback, through `metrics.py` where the run has a metric.
"""
