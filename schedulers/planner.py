"""The scheduler's next move, as a pure function of a run's ledger and books."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from random import Random

from evofleet.pipelines.facts import Admitted, Halted, Judged, Selected, StopReason
from evofleet.pipelines.jobs import Job, Purpose
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member
from evofleet.pipelines.rungs import rung_rows
from evofleet.pipelines.spend import Books
from evofleet.schedulers import gate, guards, proposals, ranking, stops
from evofleet.schedulers.budget import Budget
from evofleet.schedulers.workload import Workload, unfinished

Decision = Admitted | Judged | Selected | Halted

# Val rows admitted for each train row. Val only confirms; train rows are what the search runs on.
_VERIFY_RATIO = 0.4


def decide(ledger: Ledger, books: Books) -> Decision | None:
    """One decision, or None until something happens. Recovery needs no rules of its own:
    whatever a candidate still lacks is admitted again."""
    if error := stops.nothing_scores(ledger):
        return Halted(state="failed", error=error)
    planner = _Planner(ledger, books)
    return planner.test() if ledger.selected else planner.search()


class _Planner:
    def __init__(self, ledger: Ledger, books: Books) -> None:
        self.ledger, self.sizes = ledger, ledger.spec.sizes
        self.workload = Workload(ledger)
        self.budget = Budget(ledger, books, self.workload)

    @cached_property
    def estimate(self) -> dict[Member, float]:
        return ranking.estimates(self.ledger)

    @cached_property
    def leaders(self) -> list[Member]:
        return ranking.leaders(self.estimate, self.ledger.scale.span)

    def search(self) -> Decision | None:
        ledger = self.ledger
        goal, measured = stops.goal_reached(ledger), ledger.baseline is not None
        if goal and measured:
            return self._select(goal)
        if not self.budget.has_time_for(2 * self.sizes.test if measured else 0):
            return self._select("max_seconds")
        if verdict := next(self._verdicts(), None):
            return verdict
        if self.workload.full:
            return None
        over = goal or stops.search_over(ledger, self.budget)
        move: Decision | None = next(self._shards(), None) or self._release(bool(over))
        if not move and not over:
            move = guards.forced(ledger, self.estimate) or self._proposal()
        if move or ledger.jobs:
            return move
        return self._select(over or next(iter(ledger.starved.values()), "converged"))

    def test(self) -> Decision | None:
        """Scores the seed and the best on test, in step, so that a cut-off leaves pairs."""
        ledger = self.ledger
        if not self.budget.has_time_for(0):
            return Halted(state="finished")
        if self.workload.full:
            return None
        pair = dict.fromkeys(member for member in (ledger.baseline, ledger.best) if member)
        chunks = [
            (member, rows)
            for member in pair
            if (rows := self.workload.chunk(member, unfinished(member, "test", self.sizes.test)))
        ]
        if chunks and "test" not in ledger.starved:
            member, rows = min(chunks, key=lambda chunk: (len(chunk[1][0]), chunk[1][0]))
            return self._admit("test", member, rows, judged=False)
        return None if ledger.jobs else Halted(state="finished")

    def _select(self, reason: StopReason) -> Selected | Halted:
        if self.ledger.baseline and self.ledger.best:
            return Selected(candidate=self.ledger.best.id, reason=reason)
        error = f"{reason} ran out before the seed was fully measured; raise it and resume"
        return Halted(state="failed", error=". ".join([error, *self.ledger.warnings[-1:]]))

    def _verdicts(self) -> Iterator[Admitted]:
        """Jobs without rows, for verdicts that no chunk is about to reach."""
        asked = {job.candidate for job in self.ledger.jobs.values() if not job.rows}
        for seed in self.ledger.seeds:
            if seed.status == "queued" and seed.id not in asked:
                yield self._admit("seed", seed, ())
        for member in self.ledger.measuring.values():
            if member.id not in asked and self._overdue(member):
                yield self._admit(_purpose(member), member, ())

    def _overdue(self, member: Member) -> bool:
        if self.workload.chunk(member, self._owed(member)):
            return False
        rows = rung_rows(member.entry, member.rung, self.sizes)
        chunk_will_judge = any(
            (job.candidate, job.rung) == (member.id, member.rung) and not member.missing(job.rows)
            for job in self.ledger.jobs.values()
        )
        if chunk_will_judge:
            return False
        rival = self._rival(member)
        against = (rival.id, rival.outcomes) if rival else None
        spec = self.ledger.spec
        return gate.judge(member.id, member.rung, rows, member.outcomes, against, spec) is not None

    def _shards(self) -> Iterator[Admitted]:
        """What candidates under way still lack: seeds first, then screens, then val."""
        for seed in self.ledger.seeds:
            rows = chain(seed.entry.screen, unfinished(seed, "val", self.sizes.val))
            if "seed" not in self.ledger.starved and (chunk := self.workload.chunk(seed, rows)):
                yield self._admit("seed", seed, chunk)
        for member in sorted(self.ledger.measuring.values(), key=lambda member: member.rung):
            purpose = _purpose(member)
            if member.parent is None or purpose in self.ledger.starved:
                continue
            if chunk := self.workload.chunk(member, self._owed(member)):
                yield self._admit(purpose, member, chunk)
            if member.rung == 0:
                yield from self._baseline(member.parent, member.entry.screen)
        # A parent is scored on its child's screen while the reflection is still under way.
        for job in self.ledger.jobs.values():
            if job.proposal and job.candidate is None and "search" not in self.ledger.starved:
                yield from self._baseline(self.ledger.members[job.proposal.parents[0]], job.rows)

    def _baseline(self, parent: Member, screen: tuple[str, ...]) -> Iterator[Admitted]:
        if chunk := self.workload.chunk(parent, screen):
            yield self._admit("search", parent, chunk, judged=False)

    def _release(self, search_over: bool) -> Admitted | None:
        """Takes the best candidate that could win off its island's queue, if it can be finished."""
        ledger = self.ledger
        if ledger.baseline is None or ledger.best is None:
            return None
        for place, member in enumerate(self.leaders):
            if member.status != "queued":
                continue
            rows = self.sizes.val - member.prefix["val"]
            ahead = self.estimate[member] > self.estimate[ledger.best]
            if self.budget.lacks(rows, "search") in (None, "max_seconds"):
                could_win = ahead and place < proposals.TOP
                go = _was_forced(member) or (
                    could_win and (search_over or self._val_is_due(member))
                )
            else:
                # What was held back pays for one candidate: the leader, once all else is known.
                go = ahead and search_over and not ledger.jobs
            if go and not self.budget.lacks(rows, "verify"):
                chunk = self.workload.chunk(member, self._owed(member))
                return self._admit("verify", member, chunk)
        return None

    def _val_is_due(self, member: Member) -> bool:
        admitted, target = self.ledger.admitted_rows, self.ledger.spec.limits.target
        urgent = target is not None and self.estimate[member] >= target
        return urgent or admitted["verify"] <= _VERIFY_RATIO * admitted["search"]

    def _proposal(self) -> Admitted | None:
        ledger, search = self.ledger, self.ledger.spec.search
        island = min(range(search.islands), key=ledger.proposed.__getitem__)
        leaders = [member for member in self.leaders if island in member.islands]
        if not leaders:
            return None
        rng = Random(f"{search.random_seed}/{ledger.proposed.total()}")
        proposal, screen = proposals.propose(ledger, leaders, rng)
        job = Job(
            id=ledger.next_job,
            purpose="search",
            island=island,
            round=ledger.proposed[island] // search.width + 1,
            rows=screen,
            proposal=proposal,
            rung=0,
            against=proposal.parents[0],
            holdback=self.budget.holdback("search"),
        )
        return Admitted(job=job)

    def _admit(
        self, purpose: Purpose, member: Member, rows: tuple[str, ...], *, judged: bool = True
    ) -> Admitted:
        island, rival = member.entry.island, self._rival(member)
        job = Job(
            id=self.ledger.next_job,
            purpose=purpose,
            island=island,
            round=-(-self.ledger.proposed[island] // self.ledger.spec.search.width),
            rows=rows,
            candidate=member.id,
            rung=member.rung if judged else None,
            against=rival and rival.id,
            holdback=self.budget.holdback(purpose),
        )
        return Admitted(job=job)

    def _owed(self, member: Member) -> Iterator[str]:
        """The rows of its current rung."""
        if member.rung == 0:
            return iter(member.entry.screen)
        return unfinished(member, "val", self.sizes.rungs[member.rung - 1])

    def _rival(self, member: Member) -> Member | None:
        """The parent or, on val rows that it never met, the nearest ancestor that did."""
        if member.rung == 0:
            return member.parent
        size = self.sizes.rungs[member.rung - 1]
        return next((m for m in member.lineage() if m.prefix["val"] >= size or m.is_seed), None)


def _was_forced(member: Member) -> bool:
    return member.verdict is not None and member.verdict.verdict == "forced"


def _purpose(member: Member) -> Purpose:
    return "seed" if member.is_seed else "verify" if member.rung else "search"
