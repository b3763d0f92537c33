"""How good each candidate is thought to be, with its uncertainty. It is never reported."""

from itertools import islice, takewhile

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.stats.score_range import ScoreRange
from evofleet.pipelines.stats.sequential import Belief, Posterior, updated
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.promotion.sequential.calibration import Calibration


class Beliefs(dict[CandidateState, Posterior]):
    """Each candidate's true score less the incumbent's, worked out when it is first looked up.

    A child starts from its parent's belief plus what children usually gain. Its minibatch against
    its parent, and then its val rows against the incumbent, correct that.
    """

    def __init__(self, calibration: Calibration) -> None:
        self._calibration, self.incumbent = calibration, calibration.incumbent
        self[self.incumbent] = Posterior(Belief(), calibration.noise.variance)

    def __missing__(self, candidate: CandidateState) -> Posterior:
        unknown = takewhile(lambda each: each not in self, candidate.lineage())
        for each in reversed([candidate, *islice(unknown, TUNING.estimate_ancestors)]):
            self[each] = self._posterior(each)
        return self[candidate]

    def gain_over_parent(self, child: CandidateState) -> Belief:
        calibration = self._calibration
        sample = calibration.over_parent(child)
        return updated(calibration.child_gain, sample, calibration.noise).belief

    def _posterior(self, candidate: CandidateState) -> Posterior:
        calibration, parent = self._calibration, candidate.parent
        on_val, usual = calibration.on_val(candidate), calibration.noise
        prior = Belief(0, calibration.child_gain.variance)
        if parent and parent in self:
            minibatch = calibration.on_minibatch(candidate, parent)
            prior = self[parent].belief.plus(
                updated(calibration.child_gain, minibatch, usual).belief
            )
        posterior = updated(prior, on_val, usual)
        if candidate.status == "archived" and on_val.rows:  # its score speaks for itself
            return posterior._replace(
                belief=Belief(on_val.total / on_val.weight, posterior.belief.variance)
            )
        return posterior


class CautiousMeans(dict[CandidateState, float]):
    """The beliefs' means, less a part of their uncertainty, since a parent should be a safe one."""

    def __init__(self, beliefs: Beliefs) -> None:
        self._beliefs = beliefs

    def __missing__(self, candidate: CandidateState) -> float:
        belief = self._beliefs[candidate].belief
        self[candidate] = belief.mean - TUNING.parent_caution * belief.variance**0.5
        return self[candidate]


class ExactScores(dict[CandidateState, float]):
    """The candidates' own scores, for a single problem that is not sampled."""

    def __init__(self, score_range: ScoreRange) -> None:
        self._range = score_range

    def __missing__(self, candidate: CandidateState) -> float:
        return candidate.mean(self._range, 0)
