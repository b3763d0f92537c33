"""The ways to score a candidate without a task model."""
