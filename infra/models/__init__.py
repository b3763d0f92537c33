"""Calls to models. Importing `via_litellm` takes seconds, so only `routes` does it, on need."""
