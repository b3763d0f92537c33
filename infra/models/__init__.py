"""Calls to models. Importing `gateway` or `transport` imports litellm, which takes seconds."""
