"""The names under which a private stack's worker gets objects that are no code."""

OBJECTS = "evofleet:examples"  # those that are not JSON
DSPY_SETTINGS = "evofleet:dspy"  # what the user gave to `dspy.configure`
