"""Which rows each rung of the ladder holds.

Rung 0, the screen, is a batch of train rows: it weeds out bad children and gives the good ones
the traces for their own reflection. The rungs above it are growing prefixes of val.
"""

from collections.abc import Collection
from itertools import islice

from evofleet.pipelines.candidates import Entry
from evofleet.pipelines.examples import first_rows, row_id
from evofleet.pipelines.spec import Sizes


def rung_rows(entry: Entry, rung: int, sizes: Sizes) -> tuple[str, ...]:
    return entry.screen if rung == 0 else first_rows("val", sizes.rungs[rung - 1])


def screen_rows(batch: int, sizes: Sizes, without: Collection[str] = ()) -> tuple[str, ...]:
    """The `batch`-th window on train, which wraps around. It skips `without` unless that is all."""
    rows = (row_id("train", (batch * sizes.screen + i) % sizes.train) for i in range(sizes.train))
    kept = tuple(islice((row for row in rows if row not in without), sizes.screen))
    return kept or screen_rows(batch, sizes)
