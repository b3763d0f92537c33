"""What each request on one parent is asked to do, so that no two of them do the same work."""

from collections.abc import Sequence
from typing import NamedTuple

from evofleet.pipelines.strategies.requests.failures import Group


class Direction(NamedTuple):
    advice: str
    focus: Group | None = None  # the failures whose cases go first
    whole: bool = False  # whether it needs a new text, and not edits


_REPAIR = Direction("Fix the causes that explain the most failures.")
_REPAIR_FIRST = Direction(
    "Fix the causes of the first few cases. Leave everything else word for word, so that your "
    "change can be combined with those of other requests."
)
_REPAIR_GROUP = (
    "Fix the following kind of failure, and any with the same cause. Leave everything else word "
    "for word, so that your change can be combined with those of other requests.\n- {}"
)
_GENERALISE = Direction(
    "Generalise. Find the principle behind the failures, and put it in place of narrow rules. "
    "Cover the kinds of input that are likely to come and that no case shows."
)
_SIMPLIFY = Direction(
    "Simplify. Remove or merge what is redundant, contradictory or misleading, and fix what the "
    "failures show with as little as will do."
)
_IMPROVE = Direction("Find what limits the score the most, and remove that limit.")
_REFINE = Direction(
    "Keep the method, and get more out of it: its parameters, its precision, and its use of "
    "whatever it is allowed."
)
_EXTEND = Direction("Keep what works, and add one step or idea that no earlier edit has tried.")
_HARDEN = Direction(
    "No case here fails. Find the kinds of input on which it is likely to fail, and cover them."
)
_SHORTEN = Direction("No case here fails. Remove what is not needed to keep it so.")
_AFRESH = (
    "Start afresh, by another method. Think of several that differ from the current one in kind, "
    "and take the {} most promising."
)
_PLACES = ("", "second", "third", "fourth")
_AFRESH_TURN = None  # stands for the next place in `_PLACES`
_ONE_PROBLEM = (_IMPROVE, _AFRESH_TURN, _REFINE, _EXTEND, _AFRESH_TURN, _SIMPLIFY)
_WHOLE_SET = (_REPAIR, _GENERALISE, _AFRESH_TURN, _SIMPLIFY)
_NO_FAILURES = (_HARDEN, _SHORTEN, _AFRESH_TURN)


def direction(
    turn: int, groups: Sequence[Group], *, one_problem: bool, has_failures: bool
) -> Direction:
    """Return the direction of a parent's request number `turn`, counted from 0.

    With data, every other request repairs one group of failures, the commonest first.
    """
    if one_problem:
        return _nth(_ONE_PROBLEM, turn)
    if not has_failures:
        return _nth(_NO_FAILURES, turn)
    if turn % 2 == 0:
        return _nth(_WHOLE_SET, turn // 2)
    if len(groups) < 2:
        return _REPAIR_FIRST
    group = groups[turn // 2 % len(groups)]
    return Direction(_REPAIR_GROUP.format(group.title), group)


def _nth(cycle: Sequence[Direction | None], turn: int) -> Direction:
    rounds, place = divmod(turn, len(cycle))
    if chosen := cycle[place]:
        return chosen
    earlier = rounds * cycle.count(_AFRESH_TURN) + cycle[:place].count(_AFRESH_TURN)
    advice = _AFRESH.format(_PLACES[earlier % len(_PLACES)]).replace("  ", " ")
    return Direction(advice, whole=True)
