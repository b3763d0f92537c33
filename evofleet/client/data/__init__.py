"""Reads the files and objects that users have into a run's rows."""
