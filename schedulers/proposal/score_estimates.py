"""How good each candidate looks so far. This steers effort; it is never reported as a score."""

from collections.abc import Iterable, Mapping
from itertools import islice, takewhile

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.run_state import RunState

TOP = 3  # leaders that are worth val rows

_PRIOR_ROWS, _PAIRED_PRIOR_ROWS, _OFFSET_PRIOR_ROWS = 15, 25, 60
_OFFSET_MEMBERS, _ANCESTORS = 16, 4
_READY_SHARE, _READY_ROWS = 0.5, 4  # of its screen, that a parent must have met
# A worked example is paid for in every later request. Unless it earns this much of the scale, a
# prompt without it is the better parent; else useless examples ride along to the result.
_EXAMPLE_RENT = 0.01
_MOMENTUM, _GENERATIONS = 0.1, 2


def train_offset(state: RunState) -> float:
    """What to add to a train score to make it like a val score, as the latest archived show.

    Without it, a harder or easier train set would decide between candidates that have met val and
    those that have not.
    """
    total, rows, score_range = 0.0, _OFFSET_PRIOR_ROWS, state.score_range
    for candidate in state.archive.candidates[-_OFFSET_MEMBERS:]:
        quality = state.archive.quality(candidate)
        total += (candidate.scored + candidate.failed) * (quality - candidate.mean(score_range, 0))
        rows += len(candidate.train_rows)
    return total / rows


class Estimates(dict[CandidateState, float]):
    """Each candidate's mean over train and val, worked out when it is first looked up.

    It is pulled, with the weight of 15 rows, towards its parent's estimate plus a part of its lead
    on the rows that both met. So neither a lucky nor an easy screen makes a leader.
    """

    def __init__(self, state: RunState) -> None:
        spec = state.spec
        self._scale, self._offset = state.score_range, train_offset(state)
        self._prior = spec.sizes.val.bit_length() - 1 if spec.one_problem else _PRIOR_ROWS

    def __missing__(self, candidate: CandidateState) -> float:
        unknown = takewhile(lambda each: each not in self, candidate.lineage())
        for each in reversed([candidate, *islice(unknown, _ANCESTORS)]):
            mean, rows = each.mean(self._scale, self._offset), each.scored + each.failed
            if each.parent and each.parent in self:
                expected = self[each.parent] + each.lead / (each.paired + _PAIRED_PRIOR_ROWS)
                mean += (expected - mean) * (self._prior / (rows + self._prior) if rows else 1)
            self[each] = mean
        return mean


def contenders(state: RunState) -> list[CandidateState]:
    """Those that can be parents. None waits for its screen's stragglers."""
    alive = (
        *state.archive.elites,
        *state.population.queued.values(),
        *state.population.measuring.values(),
    )
    return [candidate for candidate in alive if _screened(candidate)]


def leaders(
    candidates: Iterable[CandidateState], estimate: Mapping[CandidateState, float], span: float
) -> list[CandidateState]:
    """Best first. A lineage that improved lately goes ahead of an equal one that did not."""

    def priority(candidate: CandidateState) -> float:
        ancestor = [candidate, *islice(candidate.lineage(), _GENERATIONS)][-1]
        momentum = max(0, estimate[candidate] - estimate[ancestor])
        rent = _EXAMPLE_RENT * span * len(candidate.content.examples)
        return estimate[candidate] + _MOMENTUM * momentum - rent

    return sorted(candidates, key=priority, reverse=True)


def _screened(candidate: CandidateState) -> bool:
    screen = len(candidate.minibatch)
    enough = max(_READY_SHARE * screen, min(_READY_ROWS, screen))
    return candidate.scored > 0 and len(candidate.train_rows) >= enough
