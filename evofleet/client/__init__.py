"""From what a user gives to a run in Redis, and back. The API and the commands share it."""
