"""A three-way merge: the edit from one text to another, applied to a third."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise, takewhile
from operator import eq
from typing import NamedTuple

# Lines, and sentences within them, since a prompt's paragraph is often one line.
_BOUNDARY = re.compile(r"(?=\n)|(?<=[.!?])(?= +\S)|(?<=[。！？])")  # noqa: RUF001
_SENTENCE_ENDS = tuple(".!?。！？")  # noqa: RUF001
_LARGEST_EDIT = 0.35  # of a text; two rewrites that happen not to conflict only repeat each other
_SMALL_EDIT = 100  # characters, which are an edit of any text
_MOST_UNITS = 600  # from a text's first change to its last, as the comparison is quadratic at worst


class _Hunk(NamedTuple):
    start: int  # these two count the base's units
    end: int
    units: tuple[str, ...]


@lru_cache(maxsize=256)
def rebased(base: str, edited: str, onto: str) -> str | None:
    """Return `onto` with the changes from `base` to `edited`, or None if they conflict.

    They conflict where both texts changed the same line or sentence differently, or where one added
    to what the other deleted. Where both added text at one place, both additions are kept. A
    rewrite of much of the text is no edit, and gives None too.
    """
    if base in (edited, onto):
        return onto if base == edited else edited
    old, ours, theirs = (_BOUNDARY.split(f"\n{text}") for text in (base, onto, edited))
    if max(len(part) for new in (ours, theirs) for part in _differing(old, new)[1:]) > _MOST_UNITS:
        return None
    largest = max(_SMALL_EDIT, _LARGEST_EDIT * len(edited))
    own = list(_hunks(old, ours))
    known = {unit.strip() for unit in ours if unit.endswith(_SENTENCE_ENDS)}
    carried = [
        _without(hunk, known) if hunk.start == hunk.end else hunk
        for hunk in _hunks(old, theirs)
        if hunk not in own
    ]
    if sum(len(unit) for hunk in carried for unit in hunk.units) > largest:
        return None
    hunks = sorted([*own, *carried], key=lambda hunk: hunk[:2])
    if any(_conflict(*neighbours) for neighbours in pairwise(hunks)):
        return None
    for start, end, units in reversed(hunks):
        old[start:end] = units
    return "".join(old)[1:]


def _conflict(first: _Hunk, second: _Hunk) -> bool:
    adds_to_deleted = first.start < first.end == second.start == second.end and not first.units
    return first.end > second.start or adds_to_deleted


def _without(hunk: _Hunk, sentences: set[str]) -> _Hunk:
    """Return an addition less the sentences that the other text already has.

    Other lines stay, as two blocks of code may each need their `}` or `return None`.
    """
    return hunk._replace(units=tuple(unit for unit in hunk.units if unit.strip() not in sentences))


def _differing(old: list[str], new: list[str]) -> tuple[int, list[str], list[str]]:
    """Return the length of the common start, and each text less that and the common end."""
    head = sum(takewhile(bool, map(eq, old, new)))
    tail = sum(takewhile(bool, map(eq, reversed(old[head:]), reversed(new[head:]))))
    return head, old[head : len(old) - tail], new[head : len(new) - tail]


def _hunks(base: list[str], changed: list[str]) -> Iterator[_Hunk]:
    """Yield the changes, one unit at a time where as many units replace as were there."""
    head, old, new = _differing(base, changed)
    for tag, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "replace" and end - start == last - first:
            for place, unit in enumerate(new[first:last], head + start):
                if unit != base[place]:
                    yield _Hunk(place, place + 1, (unit,))
        elif tag != "equal":
            yield _Hunk(head + start, head + end, tuple(new[first:last]))
