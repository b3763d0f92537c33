"""A comparison of evofleet and GEPA on real tasks, with the same number of reflection replies.

`banking`, `circles` and `prompt` are the tasks, and `run_evofleet` and `run_gepa` the entrants.
`reflection` caps and keeps a run's replies, and `exchange` gets them through files. `results`
scores and compares what the entrants found, and `edits` measures the replies with edits.
`imbalanced` is a run for macro-F1.
"""
