"""Redis, the only place where a run lives. Each writer has a class of its own transitions."""
