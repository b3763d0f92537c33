"""The scheduler's process: it owns runs, applies the planner's decisions and resends lost jobs."""
