"""What a run can still afford, and what it holds back for its end.

These are forecasts, made so that a run ends with its leader verified and its test scored. The
ceiling itself is enforced by the store, which every call must reserve from.
"""

from dataclasses import dataclass

from evofleet.pipelines.state.jobs import Purpose, ReservedBudget
from evofleet.pipelines.state.log_entries import Limit
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.schedulers.limits.concurrency import open_calls
from evofleet.schedulers.limits.in_flight import InFlight

_MARGIN = 1.5  # children are often longer, and so dearer and slower, than the average so far
_TAIL = 3  # mean latencies that the last call of a batch takes
_LONGEST_TAIL = 0.2  # of the time limit, so that one hung call cannot end the search
_HANDOVER = 6  # seconds


@dataclass(frozen=True)
class Budget:
    state: RunState
    usage: UsageCounters
    in_flight: InFlight
    share: float = 1  # of each limit, for a stage of the search
    reserve: int = 0  # evaluations to leave for what follows that stage

    def holdback(self, purpose: Purpose) -> ReservedBudget:
        sizes = self.state.spec.sizes
        evals = {"search": sizes.val + 2 * sizes.test, "verify": 2 * sizes.test}.get(purpose, 0)
        evals *= self._samples
        return ReservedBudget(evals=evals, cost=self._cost_of(evals))

    def lacks(self, evals: int, purpose: Purpose, reflections: int = 0) -> Limit | None:
        """The limit that rules out this much more work, if one does."""
        limits, usage, in_flight = self.state.spec.limits, self.usage, self.in_flight
        if starved := self.state.jobs.exhausted.get(purpose):
            return starved
        later = (1 - self.share) * 2 * self.state.spec.sizes.test  # in another stage's share
        rows = in_flight.rows + in_flight.future_rows + evals + self.reserve - later
        ahead = rows * self._samples + self.holdback(purpose).evals
        spent = usage.evals - usage.open_evals
        if limits.max_evals and spent + ahead > self.share * limits.max_evals:
            return "max_evals"
        answered = max(1, usage.reflections - usage.open_reflections)
        a_reflection = (usage.cost - usage.eval_cost - self._rubric_cost) / answered
        cost = (
            usage.cost + self._cost_of(ahead) + (in_flight.proposals + reflections) * a_reflection
        )
        if limits.max_cost and cost > self.share * limits.max_cost:
            return "max_cost"
        # The search leaves room for a straggler. The last verification takes its chance.
        straggler = self.state.evaluations.slowest_call if purpose == "search" else 0
        return None if self.has_time_for(ahead, straggler) else "max_seconds"

    def has_time_for(self, evals: float, straggler: float = 0) -> bool:
        limit, state = self.state.spec.limits.max_seconds, self.state
        if limit is None:
            return True
        # When the search ends, its open calls keep their slots a while, and test has to wait.
        needed = min(_HANDOVER, limit / 4) if evals and state.spec.sizes.test else 0
        if evals and state.evaluations.timed:
            latency = state.evaluations.call_seconds / state.evaluations.timed
            at_once = 1 if state.spec.evaluating.serial else open_calls(state.spec, self.usage)
            tail = max(_TAIL * latency, min(straggler, _LONGEST_TAIL * limit))
            needed += _MARGIN * latency * evals / at_once + tail
        return self.usage.seconds + needed < self.share * limit

    @property
    def _samples(self) -> int:
        """The evaluations that a row takes."""
        return self.state.spec.evaluating.samples

    @property
    def _rubric_cost(self) -> float:
        """A rubric's judge is paid by the evaluation, and a diagnosis by the reflection."""
        return self.usage.judgement_cost if self.state.spec.scoring.traits.uses_judge else 0

    def _cost_of(self, evals: float) -> float:
        """Each kind of call has its own mean, as the cache may hold the one and not the other."""
        usage = self.usage
        a_reply = usage.eval_cost / max(1, usage.evals - usage.open_evals)
        a_mark = self._rubric_cost / max(1, usage.judgements - usage.open_judgements)
        return _MARGIN * evals * (a_reply + a_mark)
