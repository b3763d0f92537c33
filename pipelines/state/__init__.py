"""A run's log entries and jobs, and the run state that is folded from the log.

`RunState` holds one view for each concern, each in a module of its own.
"""
