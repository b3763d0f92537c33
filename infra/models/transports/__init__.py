"""The transports, which each make one attempt at a call: by plain HTTP, or through litellm.

Importing `via_litellm` takes seconds, so only `routing` does it, and only when needed.
"""
