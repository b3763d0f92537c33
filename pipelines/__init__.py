"""What a run is, without I/O: its spec, facts, strategies, metrics and results."""
