"""The scheduler's next move, as a pure function of a run's ledger and books."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from random import Random

from evofleet.pipelines.examples import Split
from evofleet.pipelines.facts import Admitted, Halted, Judged, Selected, Staged
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member
from evofleet.pipelines.spend import Books
from evofleet.pipelines.strategies import COMPRESSION
from evofleet.schedulers import cohorts, guards, proposals, queues, ranking, recovery, stages, stops
from evofleet.schedulers.admission import Admission
from evofleet.schedulers.budget import Budget
from evofleet.schedulers.sizing import child_evals
from evofleet.schedulers.stops import Stop
from evofleet.schedulers.workload import Workload, unfinished

Decision = Admitted | Judged | Staged | Selected | Halted


def decide(ledger: Ledger, books: Books) -> Decision | None:
    """One decision, or None until something happens. Recovery needs no rules of its own:
    whatever a candidate still lacks is admitted again."""
    if ledger.spec.measuring:
        return _Planner(ledger, books).measure()
    if error := stops.nothing_scores(ledger) or recovery.hopeless(ledger):
        return Halted(state="failed", error=error)
    planner = _Planner(ledger, books)
    return planner.test() if ledger.selected else planner.search()


class _Planner:
    def __init__(self, ledger: Ledger, books: Books) -> None:
        self.ledger, self.sizes = ledger, ledger.spec.sizes
        self.workload = Workload(ledger, books)
        self.budget = Budget(ledger, books, self.workload)

    @cached_property
    def admit(self) -> Admission:
        return Admission(self.ledger, self.workload, self.budget, self.closing)

    def search(self) -> Decision | None:
        ledger, measured = self.ledger, self.ledger.baseline is not None
        if self.goal and measured and not self._compressing():
            return self._select(self.goal)
        if measured and not self.goal and (winner := stops.early_winner(ledger)):
            return Selected(candidate=winner.id, reason="target")
        if not self.budget.has_time_for(2 * self.sizes.test if measured else 0):
            return self._select(self.goal or Stop("max_seconds"))
        if (temperature := stages.probe_due(ledger)) is not None and not ledger.starved:
            return None if ledger.jobs else self.admit.probe(temperature)
        if verdict := next(self.admit.verdicts(), None):
            return verdict
        if self.workload.full:
            return None
        owed = self._opening() or self._last_leader() or next(self.admit.shards(), None)
        move = owed or self._from_queues() or self._proposal()
        return move if move or ledger.jobs else self._conclude()

    def test(self) -> Decision | None:
        pair = dict.fromkeys(filter(None, (self.ledger.baseline, self.ledger.best)))
        return self._in_step(pair, "test", self.sizes.test)

    def measure(self) -> Decision | None:
        if error := recovery.hopeless(self.ledger):
            return Halted(state="failed", error=error)
        return self._in_step(self.ledger.seeds, "val", self.sizes.val)

    def _in_step(self, members: Iterable[Member], split: Split, size: int) -> Decision | None:
        """So that a cut-off leaves pairs."""
        ledger = self.ledger
        if not self.budget.has_time_for(0):
            return Halted(state="finished")
        if self.workload.full:
            return None
        chunks = [
            (member, rows)
            for member in members
            if (rows := self.workload.chunk(member, unfinished(member, split, size)))
        ]
        if chunks and "test" not in ledger.starved:
            member, rows = min(chunks, key=lambda chunk: (len(chunk[1][0]), chunk[1][0]))
            return self.admit.scoring("test", member, rows, gated=False)
        return None if ledger.jobs else Halted(state="finished")

    @cached_property
    def goal(self) -> Stop | None:
        return stops.goal_reached(self.ledger)

    @cached_property
    def over(self) -> Stop | None:
        """Why this stage may propose nothing more."""
        ledger = self.ledger
        if self.goal:
            return self.goal
        if ledger.finalists:
            order = stages.next_order(ledger, self.stage_budget)
            return order if isinstance(order, Stop) else None
        return (
            stops.out_of_rounds(ledger)
            or stops.out_of_means(self.stage_budget, ledger.spec.proposing.children)
            or stops.converged(ledger)
        )

    @cached_property
    def closing(self) -> bool:
        """Whether time has ended the search."""
        timed = self.ledger.spec.limits.max_seconds and self.ledger.baseline
        return bool(timed) and self._is_last_stage and self.over == Stop("max_seconds")

    @cached_property
    def stage_budget(self) -> Budget:
        """What the search may use, leaving enough for temperatures and for a last compression."""
        share = 1 if self._is_last_stage else stages.TEXT_SHARE
        reserve = child_evals(self.sizes) if self.ledger.spec.proposing.compress_every else 0
        return replace(self.budget, share=share, reserve=reserve)

    @cached_property
    def estimate(self) -> dict[Member, float]:
        return ranking.Estimates(self.ledger)

    @cached_property
    def standings(self) -> dict[Member, cohorts.Standing]:
        return {} if self.closing else cohorts.standings(self.ledger, bool(self.over))

    @cached_property
    def leaders(self) -> list[Member]:
        ledger = self.ledger
        ranked = ranking.leaders(ranking.contenders(ledger), self.estimate, ledger.scale.span)
        free = (m for m in ranked if m.id not in self.workload.shelved or m.status == "archived")
        return [member for member in free if self.standings.get(member) != "waiting"]

    def _from_queues(self) -> Judged | Admitted | None:
        ledger, leaders = self.ledger, self.leaders
        for member, standing in self.standings.items():
            if standing == "cut":
                return Judged(candidate=member.id, rung=member.rung, verdict="pruned", by="cohort")
        shorter = [member for member in leaders if member.entry.strategy == COMPRESSION]
        for budget, pool in (
            (self.stage_budget, [] if self.goal else leaders),
            (self.budget, shorter),
        ):
            if up := queues.next_up(ledger, budget, pool, self.estimate, bool(self.over)):
                return self.admit.release(up)
        stagnant = None if self.over or ledger.finalists else guards.forced(ledger, self.estimate)
        return queues.overflow(ledger, leaders) or stagnant

    def _opening(self) -> Admitted | None:
        """The first round goes ahead of the seeds' val rows, which then fill its wait."""
        ledger = self.ledger
        if ledger.proposed.total() >= ledger.spec.search.width:
            return None
        if not self.workload.spares_a_proposal:
            return None
        unsent = any(self.workload.chunk(seed, seed.entry.screen) for seed in ledger.seeds)
        owed = sum(self.sizes.val - seed.prefix["val"] for seed in ledger.seeds)
        needed = owed + (2 + len(ledger.jobs)) * child_evals(self.sizes)
        return None if unsent or self.stage_budget.lacks(needed, "search") else self._proposal()

    def _last_leader(self) -> Admitted | None:
        """Its val rows go ahead of all other work. Side by side, no leader might be finished."""
        if not self.closing:
            return None
        for member in queues.to_finish(self.ledger, self.budget, self.leaders, self.estimate):
            if rows := self.workload.chunk(member, unfinished(member, "val", self.sizes.val)):
                return self.admit.scoring("verify", member, rows, gated=False)
        return None

    def _proposal(self) -> Admitted | None:
        ledger = self.ledger
        if not self.workload.may_breed:
            return None
        rng = Random(f"{ledger.spec.search.random_seed}/{ledger.proposed.total()}")
        order: proposals.Order | Stop | None
        if self.over:
            order = None if ledger.jobs or not self._is_last_stage else self._parting()
        elif ledger.finalists:
            order = stages.next_order(ledger, self.stage_budget)
        else:
            order = proposals.next_order(ledger, self.leaders, self.estimate, rng)
        return self.admit.proposal(order, rng) if isinstance(order, proposals.Order) else None

    @property
    def _is_last_stage(self) -> bool:
        return bool(self.goal) or not stages.in_text_stage(self.ledger)

    def _parting(self) -> proposals.Order | None:
        order = proposals.parting_compression(self.ledger)
        return None if not order or stops.out_of_means(self.budget, 1) else order

    def _compressing(self) -> bool:
        """A run that reached its goal stays on only for a shorter variant of its best."""
        best = self.ledger.best
        tried = best is not None and best.proposals[COMPRESSION] > 0
        return bool(self.ledger.spec.proposing.compress_every and (tried or self._parting()))

    def _conclude(self) -> Decision:
        if self.ledger.baseline and not self._is_last_stage:
            return stages.finalists(self.ledger)
        starved = next(iter(self.ledger.starved.values()), None)
        return self._select(self.over or Stop(starved or "converged"))

    def _select(self, stop: Stop) -> Selected | Halted:
        if self.ledger.baseline and self.ledger.best:
            return Selected(candidate=self.ledger.best.id, reason=stop.reason, detail=stop.detail)
        error = f"{stop.reason} ran out before the seed was fully measured; raise it and resume"
        return Halted(state="failed", error=". ".join([error, *self.ledger.warnings[-1:]]))
