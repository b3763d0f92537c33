"""The commands that run and inspect a fleet's workers, scheduler, queues, limits and cache."""
