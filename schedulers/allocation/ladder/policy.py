"""Making jobs, and finding those that the candidates under way still need."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from random import Random

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.jobs import Job, Purpose, Threshold
from evofleet.pipelines.state.log_entries import Admitted
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.rungs import rung_rows
from evofleet.pipelines.strategies import COMPRESSION, MERGE
from evofleet.schedulers.allocation.ladder import gate
from evofleet.schedulers.allocation.ladder.thresholds import bar_for
from evofleet.schedulers.limits import adaptive_sizes
from evofleet.schedulers.limits.budget import Budget
from evofleet.schedulers.limits.in_flight import InFlight, unfinished
from evofleet.schedulers.proposal import reflection_inputs
from evofleet.schedulers.proposal.next_proposal import ProposalRequest


@dataclass(frozen=True)
class Admission:
    state: RunState
    in_flight: InFlight
    budget: Budget
    closing: bool  # time has ended the search, so a prune would leave none for another leader

    def proposal(self, order: ProposalRequest, rng: Random) -> Admitted:
        state = self.state
        proposal, screen = reflection_inputs.brief(
            state, order.strategy, order.parents, order.children, rng
        )
        return self._job(
            "search",
            order.island,
            round=state.proposals.by_island[order.island] // state.spec.search.width + 1,
            rows=screen,
            proposal=proposal,
            rung=0,
            bar=bar_for(state, order.parents[0], order.strategy, 0),
        )

    def scoring(
        self,
        purpose: Purpose,
        candidate: CandidateState,
        rows: tuple[str, ...],
        *,
        gated: bool = True,
    ) -> Admitted:
        """Unless `gated`, the scores only serve a comparison."""
        terms = {"rung": candidate.rung, "bar": self._bar(candidate)} if gated else {}
        return self._job(purpose, candidate.island, rows=rows, candidate=candidate.id, **terms)

    def release(self, candidate: CandidateState) -> Admitted:
        return self.scoring(
            "verify", candidate, self.in_flight.chunk(candidate, self._owed(candidate))
        )

    def probe(self, temperature: float) -> Admitted:
        return self._job(
            "seed", 0, rows=(), candidate=self.state.population.seeds[0].id, probe=temperature
        )

    def verdicts(self) -> Iterator[Admitted]:
        """Jobs without rows, for verdicts that no chunk is about to reach."""
        asked = {job.candidate for job in self.state.jobs.open.values() if not job.rows}
        asked |= self.in_flight.shelved
        for seed in self.state.population.seeds:
            if seed.status == "queued" and seed.id not in asked:
                yield self.scoring("seed", seed, ())
        rungs = self.state.spec.sizes.rungs
        for (
            candidate
        ) in self.state.population.queued.values():  # its rows were scored ahead of time
            ahead = candidate.parent and candidate.prefix["val"] >= rungs[candidate.rung - 1]
            if ahead and candidate.id not in self.in_flight.shelved:
                yield self.scoring("verify", candidate, ())
        for candidate in self.state.population.measuring.values():
            if candidate.id not in asked and self._overdue(candidate):
                yield self.scoring(_purpose(candidate), candidate, ())

    def shards(self) -> Iterator[Admitted]:
        """What candidates under way still lack: seeds first, then screens, then val."""
        state, sizes = self.state, self.state.spec.sizes
        for seed in state.population.seeds:
            rows = chain(seed.minibatch, unfinished(seed, "val", sizes.val))
            if "seed" not in state.jobs.exhausted and (chunk := self.in_flight.chunk(seed, rows)):
                yield self.scoring("seed", seed, chunk)
        for candidate in sorted(
            state.population.measuring.values(), key=lambda candidate: candidate.rung
        ):
            if candidate.parent and _purpose(candidate) not in state.jobs.exhausted:
                yield from self._rung(candidate, candidate.parent)
        # A parent is scored on its child's screen while the reflection is still under way.
        for job in state.jobs.open.values():
            if job.proposal and job.candidate is None and "search" not in state.jobs.exhausted:
                yield from self._baseline(state.population.by_id[job.proposal.parents[0]], job.rows)

    def _rung(self, candidate: CandidateState, parent: CandidateState) -> Iterator[Admitted]:
        sizes = self.state.spec.sizes
        if chunk := self.in_flight.chunk(candidate, self._owed(candidate)):
            yield self.scoring(_purpose(candidate), candidate, chunk)
        if candidate.rung == 0:
            yield from self._baseline(parent, candidate.minibatch)
        elif candidate.rung < sizes.last_rung and adaptive_sizes.is_formality(
            self.state, candidate.rung
        ):
            ahead = unfinished(candidate, "val", sizes.rungs[candidate.rung])
            if chunk := self.in_flight.chunk(candidate, ahead):
                yield self.scoring("verify", candidate, chunk, gated=False)

    def _baseline(self, parent: CandidateState, screen: tuple[str, ...]) -> Iterator[Admitted]:
        if chunk := self.in_flight.chunk(parent, screen):
            yield self.scoring("search", parent, chunk, gated=False)

    def _overdue(self, candidate: CandidateState) -> bool:
        state, sizes = self.state, self.state.spec.sizes
        needs_all = candidate.rung == sizes.last_rung or (candidate.rung and candidate.is_seed)
        if needs_all and candidate.prefix["val"] < sizes.rungs[candidate.rung - 1]:
            return False
        if self.in_flight.chunk(candidate, self._owed(candidate)):
            return False
        chunk_will_judge = any(
            (job.candidate, job.rung) == (candidate.id, candidate.rung)
            and not candidate.missing(job.rows)
            for job in state.jobs.open.values()
        )
        if chunk_will_judge:
            return False
        rows, bar = (
            rung_rows(candidate.record, candidate.rung, state.spec.sizes),
            self._bar(candidate),
        )
        theirs = state.population.by_id[bar.against].outcomes if bar else {}
        verdict = gate.verdict(
            candidate.id, candidate.rung, rows, candidate.outcomes, bar, theirs, state.spec
        )
        return verdict is not None

    def _owed(self, candidate: CandidateState) -> Iterator[str]:
        """The rows of its current rung."""
        if candidate.rung == 0:
            return iter(candidate.minibatch)
        return unfinished(candidate, "val", self.state.spec.sizes.rungs[candidate.rung - 1])

    def _bar(self, candidate: CandidateState) -> Threshold | None:
        """Where no other could be verified in its place, it need only match the best so far."""
        state, rival, strategy = self.state, candidate.parent, candidate.strategy
        if rival is None or (self.closing and 0 < candidate.rung < state.spec.sizes.last_rung):
            return None
        if candidate.rung and state.best and strategy not in (MERGE, COMPRESSION):
            both = 2 * state.spec.sizes.val - candidate.prefix["val"]
            rival = state.best if self.budget.lacks(both, "verify") else rival
        return bar_for(state, rival, strategy, candidate.rung)

    def _job(self, purpose: Purpose, island: int, **fields: object) -> Admitted:
        state = self.state
        usual = {
            "id": state.jobs.next_id,
            "purpose": purpose,
            "island": island,
            "round": -(-state.proposals.by_island[island] // state.spec.search.width),
            "holdback": self.budget.holdback(purpose),
            "drops_temperature": state.lifecycle.takes_temperature is False,
        }
        return Admitted(job=Job.model_validate(usual | fields))


def _purpose(candidate: CandidateState) -> Purpose:
    return "seed" if candidate.is_seed else "verify" if candidate.rung else "search"
