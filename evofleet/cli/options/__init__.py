"""The run options on the command line: their flags, the run file, and shared parameters."""
