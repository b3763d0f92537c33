"""Which rows each rung of the ladder holds.

Rung 0 is a minibatch of train rows. The rungs above it are growing prefixes of val.
"""

from collections.abc import Collection, Sequence
from itertools import chain, islice

from evofleet.pipelines.config.spec import Sizes, Spec
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.examples import first_rows, row_id


def rung_rows(record: CandidateRecord, rung: int, sizes: Sizes) -> tuple[str, ...]:
    """Return a candidate's rows on a rung: its own minibatch on rung 0, or a prefix of val."""
    return record.minibatch if rung == 0 else first_rows("val", sizes.rungs[rung - 1])


def with_must_pass(minibatch: Sequence[str], spec: Spec) -> tuple[str, ...]:
    """Return a candidate's first rows: all that must pass, and its window on train."""
    return tuple(dict.fromkeys([*spec.must_pass, *minibatch]))


def hard_places(sizes: Sizes) -> int:
    """Return how many of a minibatch's places the rows tagged as hard may take."""
    return sizes.minibatch // 4


def minibatch_rows(
    batch: int,
    sizes: Sizes,
    *,
    size: int | None = None,
    hard: Sequence[str] = (),
    without: Collection[str] = (),
) -> tuple[str, ...]:
    """Return the `batch`-th window on train, which wraps around.

    It skips the rows in `without` unless that leaves none. The `hard` rows take turns in a quarter
    of its places.
    """
    places = min(len(hard), hard_places(sizes))
    tagged = [hard[(batch * places + i) % len(hard)] for i in range(places)]
    start = batch * (sizes.minibatch - places)
    window = (row_id("train", (start + i) % sizes.train) for i in range(sizes.train))
    rows = chain(tagged, (row for row in window if row not in tagged))
    kept = tuple(islice((row for row in rows if row not in without), size or sizes.minibatch))
    return kept or minibatch_rows(batch, sizes)
