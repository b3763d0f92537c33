"""Model calls: cached, budgeted and retried."""
