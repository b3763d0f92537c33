"""Splits val off train so that rows keep their sides, and orders rows by their labels."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evofleet.client.data.logs import has_gold
from evofleet.client.data.row import Row
from evofleet.client.options.settings import MOST_SPLIT_OFF
from evofleet.pipelines.data.examples import Example, split_of
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.text import fold

_STEP = 2 / 3  # by which val's share falls, so val has from 200 to 300 rows of a large set
_SLACK = 1 / 3  # of a class's due in val, by which the hash may miss it
_MOST_CLASSES = 200
_MOST_COPIES = MOST_SPLIT_OFF // 10  # an input with more would crowd the others out of val


@dataclass(frozen=True)
class _Group:
    """The rows that ask the same. They stay on one side, so that none leaks into val."""

    content: str
    rows: list[Row]
    draw: float
    was_in_val: bool | None  # None if no previous run had it

    @property
    def trains(self) -> bool:
        return len(self.rows) > _MOST_COPIES or any(r.hard or r.must_pass for r in self.rows)


def split_off_val(
    rows: Sequence[Row], seed: int, previous: Iterable[Example] = ()
) -> tuple[list[Row], list[Row]]:
    """Return train and val. Neither the sides nor the order depend on the order of `rows`."""
    groups = _groups(rows, seed, previous)
    if len(groups) < 2:
        raise BadOption("train", "needs at least two different inputs, or a val set of its own")
    free = [group for group in groups if group.was_in_val is not None or not group.trains]
    val = _val(free)
    if not 0 < len(val) < len(groups):  # the marks or the previous sides leave one side empty
        unbound = [_Group(group.content, group.rows, group.draw, None) for group in groups]
        unmarked = [group for group in unbound if not group.trains]
        val = _val(unmarked or unbound) or {unmarked[0].content}
    seen = Counter[str]()

    def place(row: Row) -> float:
        seen[row.json] += 1  # or equal rows would lie side by side
        return _draw(seed, f"order/{seen[row.json]}/{row.json}/{row.chat}")

    ordered = sorted(rows, key=place)
    return [r for r in ordered if r.content not in val], [r for r in ordered if r.content in val]


def in_proportion(rows: Sequence[Row]) -> list[Row]:
    """Return the rows with each label spread evenly. Those of one label keep their order."""
    sizes, seen = Counter(map(_label, rows)), Counter[str]()

    def place(row: Row) -> tuple[float, str]:
        seen[label := _label(row)] += 1
        return (seen[label] - 0.5) / sizes[label], label

    return sorted(rows, key=place)


def _groups(rows: Sequence[Row], seed: int, previous: Iterable[Example]) -> list[_Group]:
    # A row is known by its JSON too, since a prompt decides whether its options are in its input.
    sides = {
        name: split == "val"
        for example in previous
        if (split := split_of(example.id)) != "test"
        for name in (example.chat or fold(example.input), (example.row, example.chat))
    }
    copies = defaultdict(list)
    for row in rows:
        copies[row.content].append(row)
    groups = []
    for content, same in copies.items():
        names = (content, *((row.json, row.bare[1] if row.bare else row.chat) for row in same))
        side = next((sides[name] for name in names if name in sides), None)
        groups.append(_Group(content, same, _draw(seed, content), side))
    return sorted(groups, key=lambda group: group.draw)


def _val(groups: list[_Group]) -> set[str]:
    """Return the contents that go to val, at the largest share that keeps it within its cap."""
    classes = defaultdict(list)
    for group in groups:
        classes[min(map(_label, group.rows))].append(group)
    are_labels = len(classes) <= min(_MOST_CLASSES, len(groups) / 2)
    strata, share = list(classes.values()) if are_labels else [groups], 0.5
    while True:
        val = [group for stratum in strata for group in _held_out(stratum, share)]
        if sum(len(group.rows) for group in val) <= MOST_SPLIT_OFF or share * len(groups) < 1:
            return {group.content for group in val}
        share *= _STEP


def _held_out(groups: list[_Group], share: float) -> list[_Group]:
    """Return a class's part of val: the lowest draws, and more or fewer if that is lopsided."""
    kept = [group for group in groups if group.was_in_val]
    new = [group for group in groups if group.was_in_val is None]
    size, due = len(kept) + sum(group.draw < share for group in new), share * len(groups)
    if len(groups) > 1:
        least = max(1, math.floor(due * (1 - _SLACK) + 1e-9))
        most = min(len(groups) - 1, math.ceil(due * (1 + _SLACK) - 1e-9))
        size = min(max(size, least), most)
    return kept + new[: max(0, size - len(kept))]


def _label(row: Row) -> str:
    """Return a row's class. In a rated log, that is its rating."""
    return (
        f"liked: {row.logged.liked}" if row.logged and not has_gold(row) else fold(row.answer or "")
    )


def _draw(seed: int, text: str) -> float:
    """Return a number from 0 to 1 that depends on the seed and the text alone."""
    return int.from_bytes(hashlib.sha256(f"{seed}/{text}".encode()).digest()[:8]) / 2**64
