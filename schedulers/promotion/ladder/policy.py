"""The fixed ladder as an evaluation policy: what it scores next, and in which order."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.jobs import Purpose, Threshold
from evofleet.pipelines.state.log_entries import Decided
from evofleet.pipelines.state.rungs import rung_rows
from evofleet.pipelines.strategies import traits_of
from evofleet.schedulers.limits import adaptive_sizes
from evofleet.schedulers.limits.rung_sizes import child_evals
from evofleet.schedulers.promotion.ladder import forced_promotion, gate, halving, validation_queue
from evofleet.schedulers.promotion.ladder.thresholds import threshold_for
from evofleet.schedulers.promotion.policy import Evidence, Propose, Score, Step
from evofleet.schedulers.promotion.situation import Situation
from evofleet.schedulers.proposal import score_estimates


class FixedLadder:
    """Scores each child on a train minibatch, and the leaders on growing prefixes of val.

    The minibatch is on train because it then does two jobs: it prunes bad children, and gives the
    good ones the traces for their own reflection. A child can be a parent before it has seen val,
    because the chain of generations is the critical path.
    """

    def next_steps(self, situation: Situation) -> Iterator[Step]:
        return _Steps(situation).in_order()

    def verdict(self, evidence: Evidence) -> Decided | None:
        return gate.verdict(evidence)


class _Steps:
    def __init__(self, situation: Situation) -> None:
        self._situation, self._state = situation, situation.state
        self._sizes, self._in_flight = situation.state.spec.sizes, situation.in_flight

    def in_order(self) -> Iterator[Step]:
        yield from self._due_verdicts()
        if self._in_flight.full:
            return
        if self._first_round_goes_ahead():
            yield from self._proposal()
        yield from self._last_leader()
        yield from self._pending_rows()
        yield from self._from_queues()
        yield from self._proposal()

    def _due_verdicts(self) -> Iterator[Score]:
        """Ask for the verdicts that no open job is about to reach."""
        population, dead = self._state.population, self._in_flight.dead_lettered
        asked = {job.candidate for job in self._state.jobs.open.values() if not job.rows} | dead
        for seed in population.seeds:
            if seed.status == "queued" and seed.id not in asked:
                yield self._gated(seed, ())
        for each in population.queued.values():  # its rows were prefetched
            prefetched = each.parent and each.prefix["val"] >= self._sizes.rungs[each.rung - 1]
            if prefetched and each.id not in dead:
                yield self._gated(each, ())
        for each in population.measuring.values():
            if each.id not in asked and self._verdict_is_overdue(each):
                yield self._gated(each, ())

    def _first_round_goes_ahead(self) -> bool:
        """Whether to propose before the seeds' val rows, which then fill the reflections' wait."""
        state, seeds = self._state, self._state.population.seeds
        if state.proposals.by_island.total() >= state.spec.search.width:
            return False
        if not self._in_flight.has_slots_beside_proposals:
            return False
        unsent = any(self._in_flight.chunk(seed, seed.minibatch) for seed in seeds)
        pending = sum(self._sizes.val - seed.prefix["val"] for seed in seeds)
        needed = pending + (2 + len(state.jobs.open)) * child_evals(self._sizes)
        return not unsent and not self._situation.stage_budget.lacks(needed, "search")

    def _last_leader(self) -> Iterator[Score]:
        """Once time is short, finish one leader's val first. Side by side, none might finish."""
        if not self._situation.out_of_time:
            return
        budget = self._situation.budget
        for each in validation_queue.to_finish(self._state, budget, self._leaders, self._estimates):
            if rows := self._in_flight.chunk(each, each.unfinished("val", self._sizes.val)):
                yield Score("verify", each, rows, gated=False)

    def _pending_rows(self) -> Iterator[Score]:
        """Score what candidates under way still lack: seeds first, then minibatches, then val."""
        population, exhausted = self._state.population, self._state.jobs.exhausted
        for seed in population.seeds:
            rows = chain(seed.minibatch, seed.unfinished("val", self._sizes.val))
            if "seed" not in exhausted and (chunk := self._in_flight.chunk(seed, rows)):
                yield self._gated(seed, chunk)
        for each in sorted(population.measuring.values(), key=lambda each: each.rung):
            if each.parent and _purpose(each) not in exhausted:
                yield from self._rung(each, each.parent)
        # A parent is scored on its child's minibatch while the reflection is still under way.
        for job in self._state.jobs.open.values():
            if job.proposal and job.candidate is None and "search" not in exhausted:
                yield from self._parent_on(population.by_id[job.proposal.parents[0]], job.rows)

    def _rung(self, child: CandidateState, parent: CandidateState) -> Iterator[Score]:
        state = self._state
        if chunk := self._next_chunk(child):
            yield self._gated(child, chunk)
        if child.rung == 0:
            yield from self._parent_on(parent, child.minibatch)
        elif child.rung < self._sizes.last_rung and adaptive_sizes.should_prefetch(
            state.spec, state.progress, child.rung
        ):
            ahead = child.unfinished("val", self._sizes.rungs[child.rung])
            if chunk := self._in_flight.chunk(child, ahead):
                yield Score("verify", child, chunk, gated=False)

    def _parent_on(self, parent: CandidateState, minibatch: tuple[str, ...]) -> Iterator[Score]:
        if chunk := self._in_flight.chunk(parent, minibatch):
            yield Score("search", parent, chunk, gated=False)

    def _from_queues(self) -> Iterator[Step]:
        """Cut, release, drop or force up a candidate of the islands' queues."""
        state, situation, leaders = self._state, self._situation, self._leaders
        for each, standing in self._standings.items():
            if standing == "cut":
                yield Decided(candidate=each.id, rung=each.rung, verdict="pruned", by="cohort")
        shorter = [each for each in leaders if traits_of(each.strategy).shortens]
        for budget, pool in (
            (situation.stage_budget, [] if situation.goal else leaders),
            (situation.budget, shorter),
        ):
            is_over = situation.stop is not None
            if up := validation_queue.next_up(state, budget, pool, self._estimates, is_over):
                yield self._gated(up, self._next_chunk(up))
        if dropped := validation_queue.overflow(state.spec, state.population, leaders):
            yield dropped
        searching = not (situation.stop or state.lifecycle.finalists)
        if searching and (forced := forced_promotion.forced(state, self._estimates)):
            yield forced

    def _proposal(self) -> Iterator[Propose]:
        state = self._state
        if self._in_flight.may_propose:
            yield Propose(
                self._leaders,
                self._estimates,
                adaptive_sizes.minibatch_size(state.spec, state.progress),
                lambda parent, strategy: threshold_for(state, parent, strategy, 0),
            )

    def _gated(self, candidate: CandidateState, rows: tuple[str, ...]) -> Score:
        return Score(_purpose(candidate), candidate, rows, threshold=self._threshold(candidate))

    def _next_chunk(self, candidate: CandidateState) -> tuple[str, ...]:
        """Return the next rows of its current rung that no job has."""
        if candidate.rung == 0:
            return self._in_flight.chunk(candidate, candidate.minibatch)
        size = self._sizes.rungs[candidate.rung - 1]
        return self._in_flight.chunk(candidate, candidate.unfinished("val", size))

    def _verdict_is_overdue(self, candidate: CandidateState) -> bool:
        state, sizes, rung = self._state, self._sizes, candidate.rung
        needs_all = rung == sizes.last_rung or (rung and candidate.is_seed)
        if needs_all and candidate.prefix["val"] < sizes.rungs[rung - 1]:
            return False
        if self._next_chunk(candidate):
            return False
        a_job_will_decide = any(
            (job.candidate, job.rung) == (candidate.id, rung) and not candidate.missing(job.rows)
            for job in state.jobs.open.values()
        )
        if a_job_will_decide:
            return False
        rows, threshold = rung_rows(candidate.record, rung, sizes), self._threshold(candidate)
        rival = state.population.by_id[threshold.against].outcomes if threshold else {}
        known = (rows, candidate.outcomes, threshold, rival)
        return gate.verdict(Evidence(state.spec, candidate.id, rung, *known)) is not None

    def _threshold(self, candidate: CandidateState) -> Threshold | None:
        """Return the promotion threshold: against the parent, or against the best so far.

        The best is the rival when the budget can validate only one more candidate. There is no
        threshold when time is short, since a prune would leave none for another leader.
        """
        state, rival, rung = self._state, candidate.parent, candidate.rung
        if rival is None or (self._situation.out_of_time and 0 < rung < self._sizes.last_rung):
            return None
        if rung and state.best and traits_of(candidate.strategy).min_gain is None:
            both = 2 * self._sizes.val - candidate.prefix["val"]
            rival = state.best if self._situation.budget.lacks(both, "verify") else rival
        return threshold_for(state, rival, candidate.strategy, rung)

    @cached_property
    def _estimates(self) -> dict[CandidateState, float]:
        return score_estimates.Estimates(self._state)

    @cached_property
    def _standings(self) -> dict[CandidateState, halving.Standing]:
        situation = self._situation
        return {} if situation.out_of_time else halving.standings(self._state, bool(situation.stop))

    @cached_property
    def _leaders(self) -> list[CandidateState]:
        state, dead = self._state, self._in_flight.dead_lettered
        contenders = score_estimates.contenders(state.population, state.archive)
        ranked = score_estimates.leaders(contenders, self._estimates, state.score_range.span)
        usable = (each for each in ranked if each.id not in dead or each.status == "archived")
        return [each for each in usable if self._standings.get(each) != "waiting"]


def _purpose(candidate: CandidateState) -> Purpose:
    return "seed" if candidate.is_seed else "verify" if candidate.rung else "search"
