"""Starts, follows, reads and controls runs in Redis, on a fleet or in local mode."""
