"""The fixed ladder as an evaluation policy: what it scores next, and in which order."""

from collections.abc import Iterator
from functools import cached_property

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.jobs import VALIDATE, Threshold
from evofleet.pipelines.state.log_entries import Decided
from evofleet.pipelines.strategies import traits_of
from evofleet.schedulers.promotion import must_pass
from evofleet.schedulers.promotion.ladder import (
    adaptive_sizes,
    forced_promotion,
    gate,
    halving,
    validation_queue,
)
from evofleet.schedulers.promotion.ladder.thresholds import threshold_for
from evofleet.schedulers.promotion.policy import Action, Evidence, Propose, ScoreRows
from evofleet.schedulers.promotion.shared_steps import SharedSteps, purpose_of
from evofleet.schedulers.promotion.situation import Situation
from evofleet.schedulers.proposal import score_estimates


class FixedLadder:
    """The policy that scores each child on a minibatch, and the leaders on growing parts of val.

    The minibatch is on train because it then does two jobs: it prunes bad children, and gives the
    good ones the traces for their own reflection. A child can be a parent before it has seen val,
    because the chain of generations is the critical path.
    """

    def next_steps(self, situation: Situation) -> Iterator[Action]:
        return _Steps(situation, self.verdict).in_order()

    def verdict(self, evidence: Evidence) -> Decided | None:
        return must_pass.verdict(evidence, gate.verdict)


class _Steps(SharedSteps):
    def in_order(self) -> Iterator[Action]:
        yield from self._due_verdicts()
        if self._in_flight.full:
            return
        if self._first_round_goes_ahead():
            yield from self._proposal()
        yield from self._last_leader()
        yield from self._pending_rows()
        yield from self._from_queues()
        yield from self._proposal()

    def _last_leader(self) -> Iterator[ScoreRows]:
        """Once time is short, finish one leader's val first. Side by side, none might finish."""
        if not self._situation.out_of_time:
            return
        budget = self._situation.budget
        for each in validation_queue.to_finish(self._state, budget, self._leaders, self._estimates):
            if rows := self._in_flight.chunk(each, each.unfinished("val", self._sizes.val)):
                yield ScoreRows(VALIDATE, each, rows, gated=False)

    def _pending_rows(self) -> Iterator[ScoreRows]:
        """Score what candidates under way still lack: seeds first, then minibatches, then val."""
        population, exhausted = self._state.population, self._state.jobs.exhausted
        yield from self._seed_rows()
        for each in sorted(population.measuring.values(), key=lambda each: each.rung):
            if each.parent and purpose_of(each) not in exhausted:
                yield from self._rung(each, each.parent)
        yield from self._parents_ahead_of_their_children()

    def _rung(self, child: CandidateState, parent: CandidateState) -> Iterator[ScoreRows]:
        state = self._state
        if child.rung == 0:
            yield from self._minibatch_rows(child, parent)
        elif chunk := self._next_chunk(child):
            yield self._gated(child, chunk)
        elif child.rung < self._sizes.last_rung and adaptive_sizes.should_prefetch(
            state.spec, state.progress, child.rung
        ):
            ahead = child.unfinished("val", self._sizes.rungs[child.rung])
            if chunk := self._in_flight.chunk(child, ahead):
                yield ScoreRows(VALIDATE, child, chunk, gated=False)

    def _from_queues(self) -> Iterator[Action]:
        """Yield the steps for the candidates that wait in the islands' queues.

        In order: prune those that their cohort beat, start a leader on its next val rung, prune the
        last of a queue that is too long, and force a promotion from an idle rung.
        """
        state, situation, leaders = self._state, self._situation, self._leaders
        for each, standing in self._standings.items():
            if standing == "cut" and not validation_queue.passes_more(state, each):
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
                self._worth_borrowing_from,
            )

    def _worth_borrowing_from(self, parent: CandidateState) -> list[CandidateState]:
        """Return the other seeds, and the leaders with a gain that the parent has not inherited."""
        inherited = {parent, *parent.lineage()}
        return [c for c in self._leaders if c not in inherited and (c.is_seed or c.lead > 0)]

    def _threshold(self, candidate: CandidateState) -> Threshold | None:
        """Return the promotion threshold: against the parent, or against the best so far.

        The best is the rival when the budget can validate only one more candidate. There is no
        threshold when time is short, since a prune would leave none for another leader.
        """
        state, rival, rung = self._state, candidate.parent, candidate.rung
        if rival is None or (self._situation.out_of_time and 0 < rung < self._sizes.last_rung):
            return None
        if rung and validation_queue.passes_more(state, candidate):
            return None
        if rung and state.best and traits_of(candidate.strategy).min_gain is None:
            both = 2 * self._sizes.val - candidate.prefix["val"]
            rival = state.best if self._situation.budget.lacks(both, VALIDATE) else rival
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
        ranked = score_estimates.leaders(contenders, self._estimates, state.observed_range.span)
        usable = (each for each in ranked if each.id not in dead or each.status == "archived")
        return [each for each in usable if self._standings.get(each) != "waiting"]
