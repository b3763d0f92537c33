"""The run options as a user gives them: their declarations, checks and typed keywords."""
