"""What a run's finished candidates show: its noise, its children's gains, and its telling rows."""

from collections.abc import Sequence
from itertools import accumulate
from math import sqrt
from weakref import WeakKeyDictionary

from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.stats.paired import Comparison, compare
from evofleet.pipelines.stats.sequential import Batch, Belief, Noise, Sample, fitted, sample_of
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.promotion.sequential.row_order import row_profiles

_Key = tuple[CandidateState, CandidateState, bool]  # a pair, and whether on val or a minibatch


class Calibration:
    """The terms of a run's sequential tests, as of its latest verdict."""

    def __init__(self, state: RunState, earlier: "Calibration | None") -> None:
        self.incumbent = state.best or state.population.seeds[0]
        self.failure_score = state.score_range.low
        self._rows = first_rows("val", min(state.spec.sizes.val, TUNING.most_ordered_rows))
        self._pairs: dict[_Key, tuple[object, Comparison]] = {}
        self._earlier_pairs = earlier._pairs if earlier else {}
        self._val, self._must_pass = state.spec.sizes.val, set(state.spec.must_pass)
        is_same = earlier and earlier.incumbent is self.incumbent
        self._later: dict[CandidateState, tuple[int, Sample]] = (
            earlier._later if earlier and is_same else {}
        )
        self._samples: dict[_Key, tuple[Comparison, Sample]] = {}
        finished = state.progress.finished[-TUNING.calibration_window :]

        # The first val rows, the most telling first.
        self.profiles = row_profiles(self._rows, self._peers(finished))
        self._weight_of_first = [0, *accumulate(row.weight for row in self.profiles.values())]

        samples = [sample for sample in map(self.over_parent, finished) if sample.rows]
        usual = TUNING.first_noise * state.observed_range.span**2
        scatter = usual * TUNING.usual_noise_rows + sum(sample.scatter for sample in samples)
        freedom = TUNING.usual_noise_rows + sum(max(0, sample.weight - 1) for sample in samples)
        self.noise = Noise(scatter / freedom, TUNING.usual_noise_rows)

        spread = TUNING.child_gain_spread * sqrt(usual)
        start = Belief(TUNING.child_gain_mean * spread, spread**2)
        # What a child gains over its parent, before any evidence.
        self.child_gain = fitted(start, TUNING.child_gain_weight, samples, self.noise)

    def on_val(self, candidate: CandidateState) -> Sample:
        """Sum up a candidate against the incumbent, on the val rows that both have."""
        return self._sample((candidate, self.incumbent, True)).plus(self._on_later_rows(candidate))

    def on_minibatch(self, child: CandidateState, parent: CandidateState) -> Sample:
        return self._sample((child, parent, False))

    def over_parent(self, child: CandidateState) -> Sample:
        """Sum up a child against its parent, on its minibatch and on val."""
        if child.parent is None:
            return Sample()
        on_val = self._sample((child, child.parent, True))
        return self.on_minibatch(child, child.parent).plus(on_val)

    def against_incumbent(self, candidate: CandidateState) -> Comparison:
        return self._pair((candidate, self.incumbent, True))

    def batches(self, done: int, surcharge: float = 0) -> list[Batch]:
        """Return the ways to go on after `done` val rows: a few more, twice as many, and so on."""
        size, batches = TUNING.fewest_more_rows, list[Batch]()
        while (left := self._val - done) > 0 and (not batches or size < 2 * left):
            rows = min(size, left)
            batches.append(Batch(surcharge + rows, self._weight(done + rows) - self._weight(done)))
            size *= 2
        return batches

    def _weight(self, rows: int) -> float:
        """Return the weight of the first `rows` in the order of scoring."""
        ordered = min(rows, len(self._rows))
        return self._weight_of_first[ordered] + rows - ordered

    def _on_later_rows(self, candidate: CandidateState) -> Sample:
        """Sum up the rows beyond the ordered ones as they come in, so that each is read once."""
        start, sample = self._later.get(candidate, (len(self._rows), Sample()))
        end = min(candidate.prefix["val"], self.incumbent.prefix["val"])
        if end > start:
            rows = first_rows("val", self._val)[start:end]
            sides = candidate.outcomes, self.incumbent.outcomes
            sample = sample.plus(sample_of(compare(*sides, rows, failure_score=self.failure_score)))
            self._later[candidate] = end, sample
        return sample

    def _peers(self, finished: Sequence[CandidateState]) -> list[Comparison]:
        """Compare the incumbent with those like its next children: its equals, and their children.

        An ancestor that it has clearly left behind differs on rows that no new child will.
        """

        def is_equal(candidate: CandidateState) -> bool:
            pair = self.against_incumbent(candidate)
            error = sqrt(sum(each * each for each in pair.differences))
            return pair.total >= -TUNING.clearly_worse_errors * error

        equals = {each for each in finished if each.status == "archived" and is_equal(each)}
        equals.add(self.incumbent)
        peers = (each for each in finished if each in equals or each.parent in equals)
        return [self.against_incumbent(each) for each in peers if each is not self.incumbent]

    def _pair(self, key: _Key) -> Comparison:
        own, rival, on_val = key
        known = self._pairs.get(key) or self._earlier_pairs.get(key)
        version = own.version(on_val), rival.version(on_val), self.failure_score
        if known is None or known[0] != version:
            minibatch = (row for row in own.minibatch if row not in self._must_pass)
            rows = self._rows if on_val else minibatch
            pair = compare(own.outcomes, rival.outcomes, rows, failure_score=self.failure_score)
            known = version, pair
        self._pairs[key] = known
        return known[1]

    def _sample(self, key: _Key) -> Sample:
        pair, known = self._pair(key), self._samples.get(key)
        if known is None or known[0] is not pair:
            is_ordered = key[1:] == (self.incumbent, True)
            known = self._samples[key] = (
                pair,
                sample_of(pair, self.profiles if is_ordered else None),
            )
        return known[1]


# Many decisions fall between two verdicts, so each run's latest calibration is kept.
_latest = WeakKeyDictionary[RunState, tuple[object, Calibration]]()


def calibration_of(state: RunState) -> Calibration:
    """Return the calibration from the run's latest finished candidates."""
    version = len(state.progress.finished), state.best, state.score_range.low, state.observed_range
    known = _latest.get(state)
    if known is None or known[0] != version:
        known = _latest[state] = version, Calibration(state, known[1] if known else None)
    return known[1]
