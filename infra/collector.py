"""The garbage collector's settings for a long-lived process of evofleet's own."""

import gc

_YOUNG_OBJECTS = 50_000  # hundreds of open calls hold far more than the usual 700


def collect_rarely() -> None:
    """Leave what was imported out of collections, and collect less often."""
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
