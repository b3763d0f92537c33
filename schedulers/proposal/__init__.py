"""What to propose next: the parent, the strategy, the components, and what reflection reads."""
