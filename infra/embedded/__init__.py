"""A private Redis and child processes that live exactly as long as the command does."""
