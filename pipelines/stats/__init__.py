"""Statistics: the paired comparison, confidence intervals, and the range of a run's scores."""
