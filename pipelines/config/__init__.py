"""A run's configuration: the stored spec, the marker of an option, and the fingerprint."""
