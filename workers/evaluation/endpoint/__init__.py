"""The loopback endpoint through which an evaluator's own model calls are metered.

`server` gives each evaluation a key. `chat` serves OpenAI's Chat Completions API, and `dspy_calls`
the calls of DSPy's own models.
"""
