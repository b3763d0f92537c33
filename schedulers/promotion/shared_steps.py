"""The steps that every ladder has: scoring seeds and minibatches, and asking for due verdicts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import chain

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.jobs import VALIDATE, Purpose, Threshold
from evofleet.pipelines.state.log_entries import Decided
from evofleet.pipelines.state.rungs import rung_rows
from evofleet.schedulers.limits.rung_sizes import child_evals
from evofleet.schedulers.promotion.policy import Evidence, ScoreRows
from evofleet.schedulers.promotion.situation import Situation


class SharedSteps(ABC):
    """The base of one policy's steps at one moment. A subclass gives the thresholds."""

    def __init__(self, situation: Situation, verdict: Callable[[Evidence], Decided | None]) -> None:
        self._situation, self._state, self._verdict = situation, situation.state, verdict
        self._sizes, self._in_flight = situation.state.spec.sizes, situation.in_flight

    @abstractmethod
    def _threshold(self, candidate: CandidateState) -> Threshold | None:
        """Return what the candidate must do on its current rung."""

    def _due_verdicts(self) -> Iterator[ScoreRows]:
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
        """Return whether to propose before scoring the seeds on val.

        Those val rows then fill the wait for the first reflections.
        """
        state, seeds = self._state, self._state.population.seeds
        if state.proposals.by_island.total() >= state.spec.search.width:
            return False
        if not self._in_flight.has_slots_beside_proposals:
            return False
        unsent = any(self._in_flight.chunk(seed, seed.minibatch) for seed in seeds)
        pending = sum(self._sizes.val - seed.prefix["val"] for seed in seeds)
        needed = pending + (2 + len(state.jobs.open)) * child_evals(self._sizes)
        return not unsent and not self._situation.stage_budget.lacks(needed, "search")

    def _seed_rows(self) -> Iterator[ScoreRows]:
        for seed in self._state.population.seeds:
            rows = chain(seed.minibatch, seed.unfinished("val", self._sizes.val))
            is_open = "seed" not in self._state.jobs.exhausted
            if is_open and (chunk := self._in_flight.chunk(seed, rows)):
                yield self._gated(seed, chunk)

    def _minibatch_rows(self, child: CandidateState, parent: CandidateState) -> Iterator[ScoreRows]:
        if chunk := self._next_chunk(child):
            yield self._gated(child, chunk)
        yield from self._parent_on(parent, child.minibatch)

    def _parents_ahead_of_their_children(self) -> Iterator[ScoreRows]:
        """Score each parent on its child's minibatch while the reflection is still under way."""
        state = self._state
        for job in state.jobs.open.values():
            if job.proposal and job.candidate is None and "search" not in state.jobs.exhausted:
                parent = state.population.by_id[job.proposal.parents[0]]
                yield from self._parent_on(parent, job.rows)

    def _parent_on(self, parent: CandidateState, minibatch: tuple[str, ...]) -> Iterator[ScoreRows]:
        if chunk := self._in_flight.chunk(parent, minibatch):
            yield ScoreRows("search", parent, chunk, gated=False)

    def _gated(self, candidate: CandidateState, rows: tuple[str, ...]) -> ScoreRows:
        return ScoreRows(
            purpose_of(candidate), candidate, rows, threshold=self._threshold(candidate)
        )

    def _next_chunk(self, candidate: CandidateState) -> tuple[str, ...]:
        """Return the next rows of its current rung that no job has."""
        if candidate.rung == 0:
            return self._in_flight.chunk(candidate, candidate.minibatch)
        size = self._sizes.rungs[candidate.rung - 1]
        return self._in_flight.chunk(candidate, candidate.unfinished("val", size))

    def _verdict_is_overdue(self, candidate: CandidateState) -> bool:
        state, sizes, rung = self._state, self._sizes, candidate.rung
        if not candidate.outcomes:
            return False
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
        return self._verdict(Evidence(state.spec, candidate.id, rung, *known)) is not None


def purpose_of(candidate: CandidateState) -> Purpose:
    return "seed" if candidate.is_seed else VALIDATE if candidate.rung else "search"
