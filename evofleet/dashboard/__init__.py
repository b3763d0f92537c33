"""The pages: a live dashboard, and a report as one file."""
