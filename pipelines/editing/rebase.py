"""A three-way merge: the edit from one text to another, applied to a third."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

# Lines, and sentences within them, since a prompt's paragraph is often one line.
_BOUNDARY = re.compile(r"(?=\n)|(?<=[.!?])(?= +\S)|(?<=[。！？])")  # noqa: RUF001
_LARGEST_EDIT = 0.35  # of a text; two rewrites that happen not to conflict only repeat each other
_SMALL_EDIT = 100  # characters, which are an edit of any text
_MOST_UNITS = 5000  # the comparison is quadratic at worst


class _Hunk(NamedTuple):
    start: int  # these two count the base's units
    end: int
    units: tuple[str, ...]


@lru_cache(maxsize=256)
def rebased(base: str, edited: str, onto: str) -> str | None:
    """Return `onto` with the changes from `base` to `edited`, or None if they conflict.

    They conflict where both texts changed the same line or sentence differently. Where both added
    text at one place, both additions are kept. A rewrite of much of the text is no edit, and gives
    None too.
    """
    if base in (edited, onto):
        return onto if base == edited else edited
    old, ours, theirs = (_BOUNDARY.split(f"\n{text}") for text in (base, onto, edited))
    if max(map(len, (old, ours, theirs))) > _MOST_UNITS:
        return None
    largest = max(_SMALL_EDIT, _LARGEST_EDIT * len(edited))
    own = list(_hunks(old, ours))
    added = {hunk.start: hunk.units for hunk in own if hunk.start == hunk.end}
    carried = [
        _without(hunk, added.get(hunk.start, ())) if hunk.start == hunk.end else hunk
        for hunk in _hunks(old, theirs)
        if hunk not in own
    ]
    if sum(len(unit) for hunk in carried for unit in hunk.units) > largest:
        return None
    hunks = sorted([*own, *carried], key=lambda hunk: hunk[:2])
    if any(first.end > second.start for first, second in pairwise(hunks)):
        return None
    for start, end, units in reversed(hunks):
        old[start:end] = units
    return "".join(old)[1:]


def _without(hunk: _Hunk, present: tuple[str, ...]) -> _Hunk:
    """Return an addition less what the other text added at the same place."""
    known = {unit.strip() for unit in present} - {""}
    return hunk._replace(units=tuple(unit for unit in hunk.units if unit.strip() not in known))


def _hunks(old: list[str], new: list[str]) -> Iterator[_Hunk]:
    """Yield the changes, one unit at a time where as many units replace as were there."""
    for tag, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "replace" and end - start == last - first:
            for place, unit in enumerate(new[first:last], start):
                if unit != old[place]:
                    yield _Hunk(place, place + 1, (unit,))
        elif tag != "equal":
            yield _Hunk(start, end, tuple(new[first:last]))
