"""The names under which a local-mode worker is handed objects that are not code."""

OBJECTS = "evofleet:examples"  # the examples that are not JSON
DSPY_SETTINGS = "evofleet:dspy"  # what the user gave to `dspy.configure`
