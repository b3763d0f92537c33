"""Making jobs, and finding those that the candidates under way still need."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from random import Random

from evofleet.pipelines.facts import Admitted
from evofleet.pipelines.jobs import Bar, Job, Purpose
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member
from evofleet.pipelines.rungs import rung_rows
from evofleet.pipelines.strategies import COMPRESSION, MERGE
from evofleet.schedulers import briefing, gate, pace
from evofleet.schedulers.bars import bar_for
from evofleet.schedulers.budget import Budget
from evofleet.schedulers.proposals import Order
from evofleet.schedulers.workload import Workload, unfinished


@dataclass(frozen=True)
class Admission:
    ledger: Ledger
    workload: Workload
    budget: Budget
    closing: bool  # time has ended the search, so a prune would leave none for another leader

    def proposal(self, order: Order, rng: Random) -> Admitted:
        ledger = self.ledger
        proposal, screen = briefing.brief(
            ledger, order.strategy, order.parents, order.children, rng
        )
        return self._job(
            "search",
            order.island,
            round=ledger.proposed[order.island] // ledger.spec.search.width + 1,
            rows=screen,
            proposal=proposal,
            rung=0,
            bar=bar_for(ledger, order.parents[0], order.strategy, 0),
        )

    def scoring(
        self, purpose: Purpose, member: Member, rows: tuple[str, ...], *, gated: bool = True
    ) -> Admitted:
        """Unless `gated`, the scores only serve a comparison."""
        terms = {"rung": member.rung, "bar": self._bar(member)} if gated else {}
        return self._job(purpose, member.entry.island, rows=rows, candidate=member.id, **terms)

    def release(self, member: Member) -> Admitted:
        return self.scoring("verify", member, self.workload.chunk(member, self._owed(member)))

    def probe(self, temperature: float) -> Admitted:
        return self._job("seed", 0, rows=(), candidate=self.ledger.seeds[0].id, probe=temperature)

    def verdicts(self) -> Iterator[Admitted]:
        """Jobs without rows, for verdicts that no chunk is about to reach."""
        asked = {job.candidate for job in self.ledger.jobs.values() if not job.rows}
        asked |= self.workload.shelved
        for seed in self.ledger.seeds:
            if seed.status == "queued" and seed.id not in asked:
                yield self.scoring("seed", seed, ())
        rungs = self.ledger.spec.sizes.rungs
        for member in self.ledger.queued.values():  # its rows were scored ahead of time
            ahead = member.parent and member.prefix["val"] >= rungs[member.rung - 1]
            if ahead and member.id not in self.workload.shelved:
                yield self.scoring("verify", member, ())
        for member in self.ledger.measuring.values():
            if member.id not in asked and self._overdue(member):
                yield self.scoring(_purpose(member), member, ())

    def shards(self) -> Iterator[Admitted]:
        """What candidates under way still lack: seeds first, then screens, then val."""
        ledger, sizes = self.ledger, self.ledger.spec.sizes
        for seed in ledger.seeds:
            rows = chain(seed.entry.screen, unfinished(seed, "val", sizes.val))
            if "seed" not in ledger.starved and (chunk := self.workload.chunk(seed, rows)):
                yield self.scoring("seed", seed, chunk)
        for member in sorted(ledger.measuring.values(), key=lambda member: member.rung):
            if member.parent and _purpose(member) not in ledger.starved:
                yield from self._rung(member, member.parent)
        # A parent is scored on its child's screen while the reflection is still under way.
        for job in ledger.jobs.values():
            if job.proposal and job.candidate is None and "search" not in ledger.starved:
                yield from self._baseline(ledger.members[job.proposal.parents[0]], job.rows)

    def _rung(self, member: Member, parent: Member) -> Iterator[Admitted]:
        sizes = self.ledger.spec.sizes
        if chunk := self.workload.chunk(member, self._owed(member)):
            yield self.scoring(_purpose(member), member, chunk)
        if member.rung == 0:
            yield from self._baseline(parent, member.entry.screen)
        elif member.rung < sizes.last_rung and pace.is_formality(self.ledger, member.rung):
            ahead = unfinished(member, "val", sizes.rungs[member.rung])
            if chunk := self.workload.chunk(member, ahead):
                yield self.scoring("verify", member, chunk, gated=False)

    def _baseline(self, parent: Member, screen: tuple[str, ...]) -> Iterator[Admitted]:
        if chunk := self.workload.chunk(parent, screen):
            yield self.scoring("search", parent, chunk, gated=False)

    def _overdue(self, member: Member) -> bool:
        ledger, sizes = self.ledger, self.ledger.spec.sizes
        needs_all = member.rung == sizes.last_rung or (member.rung and member.is_seed)
        if needs_all and member.prefix["val"] < sizes.rungs[member.rung - 1]:
            return False
        if self.workload.chunk(member, self._owed(member)):
            return False
        chunk_will_judge = any(
            (job.candidate, job.rung) == (member.id, member.rung) and not member.missing(job.rows)
            for job in ledger.jobs.values()
        )
        if chunk_will_judge:
            return False
        rows, bar = rung_rows(member.entry, member.rung, ledger.spec.sizes), self._bar(member)
        theirs = ledger.members[bar.against].outcomes if bar else {}
        verdict = gate.verdict(
            member.id, member.rung, rows, member.outcomes, bar, theirs, ledger.spec
        )
        return verdict is not None

    def _owed(self, member: Member) -> Iterator[str]:
        """The rows of its current rung."""
        if member.rung == 0:
            return iter(member.entry.screen)
        return unfinished(member, "val", self.ledger.spec.sizes.rungs[member.rung - 1])

    def _bar(self, member: Member) -> Bar | None:
        """Where no other could be verified in its place, it need only match the best so far."""
        ledger, rival, strategy = self.ledger, member.parent, member.entry.strategy
        if rival is None or (self.closing and 0 < member.rung < ledger.spec.sizes.last_rung):
            return None
        if member.rung and ledger.best and strategy not in (MERGE, COMPRESSION):
            both = 2 * ledger.spec.sizes.val - member.prefix["val"]
            rival = ledger.best if self.budget.lacks(both, "verify") else rival
        return bar_for(ledger, rival, strategy, member.rung)

    def _job(self, purpose: Purpose, island: int, **fields: object) -> Admitted:
        ledger = self.ledger
        usual = {
            "id": ledger.next_job,
            "purpose": purpose,
            "island": island,
            "round": -(-ledger.proposed[island] // ledger.spec.search.width),
            "holdback": self.budget.holdback(purpose),
            "drops_temperature": ledger.takes_temperature is False,
        }
        return Admitted(job=Job.model_validate(usual | fields))


def _purpose(member: Member) -> Purpose:
    return "seed" if member.is_seed else "verify" if member.rung else "search"
