"""Evaluation policies: which rows each candidate is scored on, and who is promoted or pruned.

`policy` is the protocol, and `registry` finds a run's policy. Each subpackage is one policy.
"""
