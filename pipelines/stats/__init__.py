"""Statistics: the paired comparison, intervals, power, and the range of a run's scores."""
