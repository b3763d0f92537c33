"""Loading and calling the user's code: the allowlist, deadlines, and captured output.

The bridges to DSPy and GEPA are here too. The client and each isolated call import them, so they
must stay cheap to import.
"""
