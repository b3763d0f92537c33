"""What a run can still afford, and what it reserves for its end.

These are forecasts, made so that a run ends with its leader validated and its test scored. The
ceiling itself is enforced by the store, which every call must reserve from.
"""

from dataclasses import dataclass
from math import inf

from evofleet.pipelines.state.jobs import VALIDATE, Purpose, ReservedBudget
from evofleet.pipelines.state.log_entries import Limit
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.limits.concurrency import evals_at_once
from evofleet.schedulers.limits.in_flight import InFlight
from evofleet.schedulers.limits.prices import reflection_seconds


@dataclass(frozen=True)
class Budget:
    """Forecasts whether more work fits the run's limits, beside the work in flight."""

    state: RunState
    usage: UsageCounters
    in_flight: InFlight
    share: float = 1  # of each limit, for a stage of the search
    reserve: int = 0  # evaluations to leave for what follows that stage

    def reserved(self, purpose: Purpose) -> ReservedBudget:
        """Return what such a job must leave for validating the leader and scoring test."""
        sizes = self.state.spec.sizes
        evals = {"search": sizes.val + 2 * sizes.test, VALIDATE: 2 * sizes.test}.get(purpose, 0)
        evals *= self._samples
        # A reflection reserves several times its cost, so the ceiling would hold back validation's
        # share many times over. The sequential gate keeps that share by its forecasts alone.
        for_test = min(evals, 2 * sizes.test * self._samples)
        kept = for_test if self.state.spec.ladder.is_sequential else evals
        return ReservedBudget(evals=evals, cost=self._cost_of(kept))

    def lacks(self, evals: int, purpose: Purpose, reflections: int = 0) -> Limit | None:
        """Return the limit that rules out this much more work, if one does."""
        limits, usage, in_flight = self.state.spec.limits, self.usage, self.in_flight
        if exhausted := self.state.jobs.exhausted.get(purpose):
            return exhausted
        later = (1 - self.share) * 2 * self.state.spec.sizes.test  # in another stage's share
        rows = in_flight.rows + in_flight.future_rows + evals + self.reserve - later
        ahead = rows * self._samples + self.reserved(purpose).evals
        spent = usage.evals - usage.open_evals
        if limits.max_evals and spent + ahead * self._attempts > self.share * limits.max_evals:
            return "max_evals"
        answered = max(1, usage.reflections - usage.open_reflections)
        reflection_cost = (usage.cost - usage.eval_cost - self._rubric_cost) / answered
        reflection_cost = min(reflection_cost, usage.reflection_hold or inf)
        # A new proposal would wait until the budget can hold its reservation beside the others.
        held = min(TUNING.reflection_reservation * reflection_cost, usage.reflection_hold or inf)
        proposals = in_flight.proposals + reflections
        paid = usage.cost + usage.lost_cost
        cost = paid + self._cost_of(ahead) + proposals * (held if reflections else reflection_cost)
        if limits.max_cost and cost > self.share * limits.max_cost:
            return "max_cost"
        # The search leaves room for a straggler. The last validation takes its chance.
        straggler = self.state.evaluations.slowest_call if purpose == "search" else 0
        return None if self.has_time_for(ahead, straggler, reflections) else "max_seconds"

    def has_time_for(self, evals: float, straggler: float = 0, reflections: int = 0) -> bool:
        """Return whether this many more evaluations are expected to end within the time limit."""
        limit, state = self.state.spec.limits.max_seconds, self.state
        if limit is None:
            return True
        # When the search ends, its open calls keep their slots a while, and test has to wait.
        needed = min(TUNING.handover_seconds, limit / 4) if evals and state.spec.sizes.test else 0
        if evals and state.evaluations.timed:
            latency = state.evaluations.call_seconds / state.evaluations.timed
            at_once = evals_at_once(state.spec, self.usage)
            tail = max(TUNING.tail_latencies * latency, min(straggler, TUNING.longest_tail * limit))
            needed += TUNING.time_margin * latency * evals / at_once + tail
        if reflections:
            reflecting = reflection_seconds(state.spec, state.evaluations, self.usage)
            needed += TUNING.time_margin * reflecting
        return self.usage.seconds + needed < self.share * limit

    @property
    def _samples(self) -> int:
        """The evaluations that a row takes."""
        return self.state.spec.evaluating.samples

    @property
    def _attempts(self) -> float:
        """The calls that an evaluation takes, as those that are lost count too."""
        usage = self.usage
        answered = usage.evals - usage.open_evals - usage.lost_evals
        return 1 + TUNING.cost_margin * usage.lost_evals / max(1, answered)

    @property
    def _rubric_cost(self) -> float:
        """What the judge's marks have cost. Its diagnoses count with the reflections."""
        return self.usage.judgement_cost if self.state.spec.scoring.traits.uses_judge else 0

    def _cost_of(self, evals: float) -> float:
        """Forecast the cost of this many evaluations.

        Replies and marks each have their own mean, as the cache may hold the one and not the other.
        """
        usage = self.usage
        reply_cost = usage.eval_cost / max(1, usage.evals - usage.open_evals)
        if self.state.spec.has_episodes:  # one that the cache served counts, and costs nothing
            scored = self.state.evaluations.usage
            reply_cost = max(reply_cost, scored.cost / max(1, scored.calls))
        mark_cost = self._rubric_cost / max(1, usage.judgements - usage.open_judgements)
        margin = TUNING.cost_margin * (1 + usage.lost_cost / usage.cost if usage.cost else 1)
        # The first calls had a higher ceiling, and may have been charged all of it.
        reply_cost = min(margin * reply_cost, usage.eval_hold or inf)
        return evals * self._attempts * (reply_cost + margin * mark_cost)
