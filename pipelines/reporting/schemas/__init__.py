"""The records that users get back: results, reports, events and a fleet's state.

Their JSON is public, so a field may be added but never renamed or removed.
"""
