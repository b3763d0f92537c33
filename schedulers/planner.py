"""The scheduler's next move, as a pure function of a run's ledger and books."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from random import Random

from evofleet.pipelines.data.examples import Split
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.log_entries import Admitted, Decided, Halted, Selected, Staged
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.pipelines.strategies import COMPRESSION
from evofleet.schedulers.allocation.ladder import forced_promotion, halving, validation_queue
from evofleet.schedulers.allocation.ladder.policy import Admission
from evofleet.schedulers.limits import stop_conditions
from evofleet.schedulers.limits.budget import Budget
from evofleet.schedulers.limits.in_flight import InFlight, unfinished
from evofleet.schedulers.limits.rung_sizes import child_evals
from evofleet.schedulers.limits.stop_conditions import Stop
from evofleet.schedulers.proposal import next_proposal, score_estimates, temperature_stage
from evofleet.schedulers.service import recovery

Decision = Admitted | Decided | Staged | Selected | Halted


def decide(state: RunState, usage: UsageCounters) -> Decision | None:
    """One decision, or None until something happens. Recovery needs no rules of its own:
    whatever a candidate still lacks is admitted again."""
    if state.spec.measuring:
        return _Planner(state, usage).measure()
    if error := stop_conditions.nothing_scores(state) or recovery.hopeless(state):
        return Halted(state="failed", error=error)
    planner = _Planner(state, usage)
    return planner.test() if state.lifecycle.selected else planner.search()


class _Planner:
    def __init__(self, state: RunState, usage: UsageCounters) -> None:
        self.state, self.sizes = state, state.spec.sizes
        self.in_flight = InFlight(state, usage)
        self.budget = Budget(state, usage, self.in_flight)

    @cached_property
    def admit(self) -> Admission:
        return Admission(self.state, self.in_flight, self.budget, self.closing)

    def search(self) -> Decision | None:
        state, measured = self.state, self.state.baseline is not None
        if self.goal and measured and not self._compressing():
            return self._select(self.goal)
        if measured and not self.goal and (winner := stop_conditions.early_winner(state)):
            return Selected(candidate=winner.id, reason="target")
        if not self.budget.has_time_for(2 * self.sizes.test if measured else 0):
            return self._select(self.goal or Stop("max_seconds"))
        if (
            temperature := temperature_stage.probe_due(state)
        ) is not None and not state.jobs.exhausted:
            return None if state.jobs.open else self.admit.probe(temperature)
        if verdict := next(self.admit.verdicts(), None):
            return verdict
        if self.in_flight.full:
            return None
        owed = self._opening() or self._last_leader() or next(self.admit.shards(), None)
        move = owed or self._from_queues() or self._proposal()
        return move if move or state.jobs.open else self._conclude()

    def test(self) -> Decision | None:
        pair = dict.fromkeys(filter(None, (self.state.baseline, self.state.best)))
        return self._in_step(pair, "test", self.sizes.test)

    def measure(self) -> Decision | None:
        if error := recovery.hopeless(self.state):
            return Halted(state="failed", error=error)
        return self._in_step(self.state.population.seeds, "val", self.sizes.val)

    def _in_step(
        self, candidates: Iterable[CandidateState], split: Split, size: int
    ) -> Decision | None:
        """So that a cut-off leaves pairs."""
        state = self.state
        if not self.budget.has_time_for(0):
            return Halted(state="finished")
        if self.in_flight.full:
            return None
        chunks = [
            (candidate, rows)
            for candidate in candidates
            if (rows := self.in_flight.chunk(candidate, unfinished(candidate, split, size)))
        ]
        if chunks and "test" not in state.jobs.exhausted:
            candidate, rows = min(chunks, key=lambda chunk: (len(chunk[1][0]), chunk[1][0]))
            return self.admit.scoring("test", candidate, rows, gated=False)
        return None if state.jobs.open else Halted(state="finished")

    @cached_property
    def goal(self) -> Stop | None:
        return stop_conditions.goal_reached(self.state)

    @cached_property
    def over(self) -> Stop | None:
        """Why this stage may propose nothing more."""
        state = self.state
        if self.goal:
            return self.goal
        if state.lifecycle.finalists:
            order = temperature_stage.next_order(state, self.stage_budget)
            return order if isinstance(order, Stop) else None
        return (
            stop_conditions.out_of_rounds(state)
            or stop_conditions.out_of_means(self.stage_budget, state.spec.proposing.children)
            or stop_conditions.converged(state)
        )

    @cached_property
    def closing(self) -> bool:
        """Whether time has ended the search."""
        timed = self.state.spec.limits.max_seconds and self.state.baseline
        return bool(timed) and self._is_last_stage and self.over == Stop("max_seconds")

    @cached_property
    def stage_budget(self) -> Budget:
        """What the search may use, leaving enough for temperatures and for a last compression."""
        share = 1 if self._is_last_stage else temperature_stage.TEXT_SHARE
        reserve = child_evals(self.sizes) if self.state.spec.proposing.compress_every else 0
        return replace(self.budget, share=share, reserve=reserve)

    @cached_property
    def estimate(self) -> dict[CandidateState, float]:
        return score_estimates.Estimates(self.state)

    @cached_property
    def standings(self) -> dict[CandidateState, halving.Standing]:
        return {} if self.closing else halving.standings(self.state, bool(self.over))

    @cached_property
    def leaders(self) -> list[CandidateState]:
        state = self.state
        ranked = score_estimates.leaders(
            score_estimates.contenders(state), self.estimate, state.score_range.span
        )
        free = (m for m in ranked if m.id not in self.in_flight.shelved or m.status == "archived")
        return [candidate for candidate in free if self.standings.get(candidate) != "waiting"]

    def _from_queues(self) -> Decided | Admitted | None:
        state, leaders = self.state, self.leaders
        for candidate, standing in self.standings.items():
            if standing == "cut":
                return Decided(
                    candidate=candidate.id, rung=candidate.rung, verdict="pruned", by="cohort"
                )
        shorter = [candidate for candidate in leaders if candidate.strategy == COMPRESSION]
        for budget, pool in (
            (self.stage_budget, [] if self.goal else leaders),
            (self.budget, shorter),
        ):
            if up := validation_queue.next_up(state, budget, pool, self.estimate, bool(self.over)):
                return self.admit.release(up)
        stagnant = (
            None
            if self.over or state.lifecycle.finalists
            else forced_promotion.forced(state, self.estimate)
        )
        return validation_queue.overflow(state, leaders) or stagnant

    def _opening(self) -> Admitted | None:
        """The first round goes ahead of the seeds' val rows, which then fill its wait."""
        state = self.state
        if state.proposals.by_island.total() >= state.spec.search.width:
            return None
        if not self.in_flight.spares_a_proposal:
            return None
        unsent = any(self.in_flight.chunk(seed, seed.minibatch) for seed in state.population.seeds)
        owed = sum(self.sizes.val - seed.prefix["val"] for seed in state.population.seeds)
        needed = owed + (2 + len(state.jobs.open)) * child_evals(self.sizes)
        return None if unsent or self.stage_budget.lacks(needed, "search") else self._proposal()

    def _last_leader(self) -> Admitted | None:
        """Its val rows go ahead of all other work. Side by side, no leader might be finished."""
        if not self.closing:
            return None
        for candidate in validation_queue.to_finish(
            self.state, self.budget, self.leaders, self.estimate
        ):
            if rows := self.in_flight.chunk(
                candidate, unfinished(candidate, "val", self.sizes.val)
            ):
                return self.admit.scoring("verify", candidate, rows, gated=False)
        return None

    def _proposal(self) -> Admitted | None:
        state = self.state
        if not self.in_flight.may_breed:
            return None
        rng = Random(f"{state.spec.search.random_seed}/{state.proposals.by_island.total()}")
        order: next_proposal.ProposalRequest | Stop | None
        if self.over:
            order = None if state.jobs.open or not self._is_last_stage else self._parting()
        elif state.lifecycle.finalists:
            order = temperature_stage.next_order(state, self.stage_budget)
        else:
            order = next_proposal.next_order(state, self.leaders, self.estimate, rng)
        return (
            self.admit.proposal(order, rng)
            if isinstance(order, next_proposal.ProposalRequest)
            else None
        )

    @property
    def _is_last_stage(self) -> bool:
        return bool(self.goal) or not temperature_stage.in_text_stage(self.state)

    def _parting(self) -> next_proposal.ProposalRequest | None:
        order = next_proposal.parting_compression(self.state)
        return None if not order or stop_conditions.out_of_means(self.budget, 1) else order

    def _compressing(self) -> bool:
        """A run that reached its goal stays on only for a shorter variant of its best."""
        best = self.state.best
        tried = best is not None and best.proposals[COMPRESSION] > 0
        return bool(self.state.spec.proposing.compress_every and (tried or self._parting()))

    def _conclude(self) -> Decision:
        if self.state.baseline and not self._is_last_stage:
            return temperature_stage.finalists(self.state)
        starved = next(iter(self.state.jobs.exhausted.values()), None)
        return self._select(self.over or Stop(starved or "converged"))

    def _select(self, stop: Stop) -> Selected | Halted:
        if self.state.baseline and self.state.best:
            return Selected(candidate=self.state.best.id, reason=stop.reason, detail=stop.detail)
        error = f"{stop.reason} ran out before the seed was fully measured; raise it and resume"
        return Halted(state="failed", error=". ".join([error, *self.state.lifecycle.warnings[-1:]]))
