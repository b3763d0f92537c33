"""Subprocesses: one for each isolated evaluation, and pools for templates, patterns and sympy."""
