"""The scheduler service, and the pure policies that it applies."""
