"""The commands that show, verify and share what a run found."""
