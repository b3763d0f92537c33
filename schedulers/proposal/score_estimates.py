"""How good each candidate looks so far. This steers effort; it is never reported as a score."""

from collections.abc import Iterable, Mapping
from itertools import islice, takewhile

from evofleet.pipelines.data.examples import split_of
from evofleet.pipelines.state.archive import Archive
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.population import Population
from evofleet.pipelines.state.run_state import RunState
from evofleet.schedulers.constants import TUNING


def train_offset(archive: Archive) -> float:
    """Return what to add to a train score to make it like a val score, as the archive shows.

    Without it, a harder or easier train set would decide between candidates that have been scored
    on val and those that have not.
    """
    total, rows, score_range = 0.0, TUNING.offset_prior_rows, archive.score_range
    for candidate in archive.candidates[-TUNING.offset_candidates :]:
        quality = archive.quality(candidate)
        total += (candidate.scored + candidate.failed) * (quality - candidate.mean(score_range, 0))
        rows += len(candidate.train_rows)
    return total / rows


class Estimates(dict[CandidateState, float]):
    """Each candidate's mean over train and val, worked out when it is first looked up.

    It is pulled towards its parent's estimate plus a part of its lead on the rows that both have.
    So neither a lucky nor an easy minibatch makes a leader.
    """

    def __init__(self, state: RunState) -> None:
        spec = state.spec
        self._range, self._offset = state.score_range, train_offset(state.archive)
        self._prior = spec.sizes.val.bit_length() - 1 if spec.one_problem else TUNING.prior_rows

    def __missing__(self, candidate: CandidateState) -> float:
        unknown = takewhile(lambda each: each not in self, candidate.lineage())
        for each in reversed([candidate, *islice(unknown, TUNING.estimate_ancestors)]):
            mean, rows = each.mean(self._range, self._offset), each.scored + each.failed
            if each.parent and each.parent in self:
                expected = self[each.parent] + each.lead / (each.paired + TUNING.paired_prior_rows)
                mean += (expected - mean) * (self._prior / (rows + self._prior) if rows else 1)
            self[each] = mean
        return mean


def contenders(population: Population, archive: Archive) -> list[CandidateState]:
    """Return the candidates that can be parents. None waits for its minibatch's stragglers.

    They are those that fail the fewest must-pass rows.
    """
    alive = (*archive.elites, *population.queued.values(), *population.measuring.values())
    unmet = {each: archive.unmet(each) for each in alive if _has_enough_rows(each)}
    fewest = min(unmet.values(), default=0)
    return [each for each in unmet if unmet[each] == fewest]


def leaders(
    candidates: Iterable[CandidateState], estimates: Mapping[CandidateState, float], span: float
) -> list[CandidateState]:
    """Sort them best first. A lineage that improved lately goes ahead of an equal one."""

    def priority(candidate: CandidateState) -> float:
        ancestor = [candidate, *islice(candidate.lineage(), TUNING.momentum_generations)][-1]
        momentum = max(0, estimates[candidate] - estimates[ancestor])
        penalty = TUNING.few_shot_penalty * span * len(candidate.content.examples)
        return estimates[candidate] + TUNING.momentum * momentum - penalty

    return sorted(candidates, key=priority, reverse=True)


def _has_enough_rows(candidate: CandidateState) -> bool:
    size = sum(split_of(row) == "train" for row in candidate.minibatch)
    enough = max(TUNING.ready_share * size, min(TUNING.ready_rows, size))
    return candidate.scored > 0 and len(candidate.train_rows) >= enough
