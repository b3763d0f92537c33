"""The sequential test as an evaluation policy: what it scores next, and when it proposes."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain

from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.jobs import VALIDATE, SequentialTerms, Threshold
from evofleet.pipelines.state.log_entries import Decided
from evofleet.pipelines.stats.must_pass import failed
from evofleet.pipelines.stats.sequential import Belief
from evofleet.pipelines.strategies import traits_of
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.limits import concurrency
from evofleet.schedulers.limits.prices import (
    is_evaluation_quick,
    is_evaluation_slow,
    reflection_price,
    rows_to_read,
)
from evofleet.schedulers.promotion import must_pass
from evofleet.schedulers.promotion.ladder import forced_promotion, validation_queue
from evofleet.schedulers.promotion.ladder import gate as fixed_gate
from evofleet.schedulers.promotion.ladder.thresholds import threshold_for
from evofleet.schedulers.promotion.policy import Action, Evidence, Propose, ScoreRows
from evofleet.schedulers.promotion.sequential import gate
from evofleet.schedulers.promotion.sequential.beliefs import Beliefs, CautiousMeans, ExactScores
from evofleet.schedulers.promotion.sequential.calibration import Calibration, calibration_of
from evofleet.schedulers.promotion.shared_steps import SharedSteps
from evofleet.schedulers.promotion.situation import Situation
from evofleet.schedulers.proposal import parent_selection, score_estimates


class SequentialTest:
    """Tests each child against its parent on a minibatch, and then against the best on val.

    A child gets val rows for as long as they are worth their price. The one that is furthest ahead
    of the best gets all of them, so the best so far is always current.
    """

    def next_steps(self, situation: Situation) -> Iterator[Action]:
        return _Steps(situation, self.verdict).in_order()

    def verdict(self, evidence: Evidence) -> Decided | None:
        return must_pass.verdict(evidence, self._by_score)

    def _by_score(self, evidence: Evidence) -> Decided | None:
        threshold = evidence.threshold
        if threshold and threshold.sequential:
            return gate.minibatch_verdict(evidence, threshold.against, threshold.sequential)
        return fixed_gate.verdict(evidence)


class _Steps(SharedSteps):
    def in_order(self) -> Iterator[Action]:
        yield from self._due_verdicts()
        if self._in_flight.full:
            return
        if self._first_round_goes_ahead():
            yield from self._proposal()
        yield from self._seed_rows()
        yield from self._prunes()
        yield from self._guards()
        yield from self._minibatches()
        yield from self._parents_ahead_of_their_children()
        yield from self._leaders_train_rows()
        if self._is_short_of_proposals():
            yield from self._proposal()
        yield from self._val_rows()
        yield from self._proposal()

    def _is_short_of_proposals(self) -> bool:
        """Whether a proposal should go ahead of val rows, since reflections take the longest.

        With few slots none does, or the leader would never be validated.
        """
        under_way, situation = self._in_flight.proposals, self._situation
        slots = concurrency.slots(self._state.spec, situation.usage)
        return 2 * under_way <= self._most_open and under_way + 1 <= TUNING.urgent_slots * slots

    def _minibatches(self) -> Iterator[ScoreRows]:
        if "search" not in self._state.jobs.exhausted:
            for child in self._state.population.measuring.values():
                if child.parent and child.rung == 0:
                    yield from self._minibatch_rows(child, child.parent)

    def _leaders_train_rows(self) -> Iterator[ScoreRows]:
        """Score the next parent on more of train, so that reflection has failures to read."""
        if not self._is_searching or not self._leaders or self._state.spec.one_problem:
            return
        leader, wanted = self._leaders[0], rows_to_read(self._state, self._situation.usage)
        more = wanted - len(leader.train_rows) - self._in_flight.rows_of(leader, "train")
        if more > 0 and not self._situation.stage_budget.lacks(more, "search"):
            unscored = self._in_flight.chunk(leader, first_rows("train", self._sizes.train))
            if unscored:
                yield ScoreRows("search", leader, unscored[:more], gated=False)

    def _prunes(self) -> Iterator[Decided]:
        """Prune those whose test on val has ended. One with rows in flight waits for them."""
        for child in self._contenders:
            if not self._in_flight.has_job(child) and self._is_beaten(child):
                pair = self._calibration.against_incumbent(child)
                yield Decided(
                    candidate=child.id,
                    rung=child.rung,
                    verdict="pruned",
                    against=self._beliefs.incumbent.id,
                    gain=pair.mean if pair.count else None,
                )

    def _val_rows(self) -> Iterator[ScoreRows]:
        """Give each contender its next val rows, the most promising first.

        None gets any unless the budget can finish it, beside the first.
        """
        situation, promised, first = self._situation, 0, None
        for child in self._contenders:
            is_variant = validation_queue.is_variant(self._state, child)
            if situation.goal and not traits_of(child.strategy).shortens:
                continue
            if self._state.lifecycle.finalists and not (is_variant or situation.stop):
                continue  # the second stage's share goes to temperatures first
            budget = situation.budget if is_variant else situation.stage_budget
            done = self._val_done(child) + self._in_flight.rows_of(child, "val")
            if budget.lacks(promised + self._sizes.val - done, VALIDATE):
                continue
            if first is None:
                first, promised = child, self._sizes.val - done
            room = self._room(child, first)
            chunk = self._in_flight.chunk(child, self._val_order(child))[:room] if room > 0 else ()
            if chunk and not self._would_cut_off_search(len(chunk)):
                yield self._gated(child, chunk)

    def _val_order(self, child: CandidateState) -> Iterator[str]:
        """Return val's rows, the most telling first unless `speed_bias` needs an unbiased part."""
        first = {} if self._state.spec.ladder.speed_bias else self._calibration.profiles
        rest = child.unfinished("val", self._sizes.val)
        return chain(first, (row for row in rest if row not in first))

    def _would_cut_off_search(self, rows: int) -> bool:
        """Whether these val rows would use the reserved budget while a minibatch is still due.

        The store would then refuse that minibatch, and its reflection would be paid for in vain.
        """
        is_due = any(job.purpose == "search" for job in self._state.jobs.open.values())
        return is_due and self._situation.budget.lacks(rows, "search") in ("max_evals", "max_cost")

    def _room(self, child: CandidateState, first: CandidateState) -> int:
        """Return how many more val rows it may have in flight before the test looks again."""
        belief = self._beliefs[child].belief
        # Once time is short there are no more looks, or the first might not be finished.
        sure_enough = 0.5 if self._situation.out_of_time else TUNING.likely_best
        is_likely_best = child is first and belief.chance_of_gain > sure_enough
        if is_likely_best or validation_queue.is_variant(self._state, child):
            return self._sizes.val
        lead = self._beliefs[first].belief
        if is_second := child is not first and lead.mean > 0:  # then the first is the one to beat
            belief = belief.minus(lead)
        if self._test_ends(child, belief, ahead_counts=not is_second):
            return 0
        allowed = max(TUNING.chunk_rows, int(TUNING.rows_in_flight_share * self._val_done(child)))
        room = allowed - self._in_flight.rows_of(child, "val")
        return room if 2 * room >= TUNING.chunk_rows else 0

    def _is_beaten(self, child: CandidateState) -> bool:
        finished = self._val_done(child) == self._sizes.val
        if finished or validation_queue.is_variant(self._state, child):
            return False
        failures = len(failed(child.outcomes, self._state.spec))
        if failures > self._state.archive.unmet(self._beliefs.incumbent):
            return True
        return self._test_ends(child, self._beliefs[child].belief, ahead_counts=True)

    def _test_ends(self, child: CandidateState, belief: Belief, *, ahead_counts: bool) -> bool:
        calibration = self._calibration
        sample = calibration.on_val(child)
        was_forced = child.verdict is not None and child.verdict.verdict == "forced"
        if not sample.rows and (done := self._val_done(child)):  # the provider answered none
            return done >= TUNING.unanswered_rows
        if not sample.rows and (was_forced or (child.minibatch_gain or 0) > 0):
            return False  # it has earned a look at val
        batches = calibration.batches(self._val_done(child))
        posterior = self._beliefs[child]._replace(belief=belief)
        return gate.should_prune(posterior, sample.total * ahead_counts, batches, self._break_even)

    def _val_done(self, child: CandidateState) -> int:
        return len(child.outcomes) - len(child.train_rows)

    def _proposal(self) -> Iterator[Propose]:
        state, most = self._state, self._most_open
        waiting = len(state.population.measuring) + len(state.population.queued)
        has_room = self._in_flight.proposals < most and (
            self._in_flight.proposals + waiting < TUNING.open_candidates * most
        )
        if self._waits_for_scores:
            has_room = self._in_flight.proposals + waiting < most
        if self._is_evaluation_quick or not state.proposals.by_island:
            has_room = has_room and self._is_leader_known()
        if (has_room or not state.jobs.open) and self._in_flight.may_propose:
            yield Propose(
                self._leaders,
                self._estimates,
                self._sizes.minibatch,
                self._minibatch_threshold,
                self._worth_borrowing_from,
                self._may_be_better,
            )

    def _may_be_better(self, candidate: CandidateState, first: CandidateState) -> bool:
        """Whether a reflection on this runner-up is not plainly wasted."""
        if self._scores_are_exact:  # another method may be behind only until it is refined
            return not candidate.is_seed
        own, theirs = (self._beliefs[each].belief for each in (candidate, first))
        return own.minus(theirs).chance_of_gain >= TUNING.parent_chance

    def _is_leader_known(self) -> bool:
        """Whether the first leader has all the train rows that its reflection is to read."""
        if not self._leaders or self._state.spec.one_problem:
            return True
        leader, wanted = self._leaders[0], rows_to_read(self._state, self._situation.usage)
        is_due = self._in_flight.rows_of(leader, "train") or any(self._leaders_train_rows())
        return len(leader.train_rows) >= wanted or not is_due

    def _guards(self) -> Iterator[Decided]:
        state = self._state
        if dropped := validation_queue.overflow(state.spec, state.population, self._leaders):
            yield dropped
        if self._is_searching and (forced := forced_promotion.forced(state, self._estimates)):
            yield forced

    def _worth_borrowing_from(self, parent: CandidateState) -> list[CandidateState]:
        """Return recent children whose gain the parent has not inherited, the largest first."""
        latest = self._state.progress.finished[-TUNING.reference_window :]
        inherited = parent_selection.inherited(parent)
        gains = {
            each: self._beliefs.gain_over_parent(each)
            for each in (*latest, *self._leaders)
            if each.parent and each.id not in inherited
        }
        if self._scores_are_exact:
            return sorted((c for c in gains if c.lead > 0), key=lambda c: -self._estimates[c])
        likely = (each for each in gains if gains[each].chance_of_gain > TUNING.reference_chance)
        return sorted(likely, key=lambda each: -self._beliefs[each].belief.mean - gains[each].mean)

    def _threshold(self, candidate: CandidateState) -> Threshold | None:
        if candidate.parent is None:
            return None
        if candidate.rung == 0:
            return self._minibatch_threshold(candidate.parent, candidate.strategy)
        if validation_queue.passes_more(self._state, candidate):
            return None
        return threshold_for(self._state, candidate.parent, candidate.strategy, candidate.rung)

    def _minibatch_threshold(self, parent: CandidateState, strategy: str) -> Threshold | None:
        if traits_of(strategy).min_gain:
            return threshold_for(self._state, parent, strategy, 0)
        calibration = self._calibration
        terms = SequentialTerms(
            mean=calibration.child_gain.mean,
            variance=calibration.child_gain.variance,
            noise=calibration.noise.variance,
            failure_score=calibration.failure_score,
            batches=tuple(map(tuple, calibration.batches(0))),
            break_even=self._break_even,
        )
        return Threshold(against=parent.id, sequential=terms)

    @property
    def _most_open(self) -> float:
        search = self._state.spec.search
        rounds = 1 if self._waits_for_scores else TUNING.open_rounds
        return rounds * search.width * search.islands

    @cached_property
    def _waits_for_scores(self) -> bool:
        """Whether overlapping rounds would save little time, and only give staler parents."""
        return self._is_evaluation_quick or is_evaluation_slow(self._state, self._situation.usage)

    @cached_property
    def _is_evaluation_quick(self) -> bool:
        return is_evaluation_quick(self._state, self._situation.usage)

    @property
    def _is_searching(self) -> bool:
        """Whether new texts may still be proposed."""
        return not (self._situation.stop or self._state.lifecycle.finalists)

    @cached_property
    def _calibration(self) -> Calibration:
        return calibration_of(self._state)

    @cached_property
    def _beliefs(self) -> Beliefs:
        return Beliefs(self._calibration)

    @cached_property
    def _estimates(self) -> Mapping[CandidateState, float]:
        return (
            ExactScores(self._state.score_range)
            if self._scores_are_exact
            else CautiousMeans(self._beliefs)
        )

    @property
    def _scores_are_exact(self) -> bool:
        """Whether one evaluation is all there is to know, so that the smallest lead counts."""
        return self._state.spec.one_problem and self._sizes.val == 1

    @cached_property
    def _price(self) -> float:
        return reflection_price(self._state, self._situation.usage)

    @cached_property
    def _break_even(self) -> float:
        price = gate.break_even(self._calibration, self._price + self._sizes.minibatch)
        return price * (TUNING.final_break_even if self._situation.stop else 1)

    @cached_property
    def _contenders(self) -> list[CandidateState]:
        """The children that passed their minibatch and are still in the test, the best first."""
        population, dead = self._state.population, self._in_flight.dead_lettered
        if self._state.baseline is None:
            return []
        alive = (*population.measuring.values(), *population.queued.values())
        passed = (each for each in alive if each.parent and each.rung and each.id not in dead)
        return sorted(passed, key=lambda each: -self._beliefs[each].belief.mean)

    @cached_property
    def _leaders(self) -> list[CandidateState]:
        state, dead = self._state, self._in_flight.dead_lettered
        contenders = score_estimates.contenders(state.population, state.archive)
        usable = (each for each in contenders if each.id not in dead or each.status == "archived")
        penalty = TUNING.few_shot_penalty * state.observed_range.span
        return sorted(
            usable, key=lambda each: penalty * len(each.content.examples) - self._estimates[each]
        )
