"""The planner over a whole run, with the jobs finished in a seeded random order.

Children and scores are scripted. Budgets and fencing are the memory store's, and verdicts are the
real `promote` task's.
"""

from collections import Counter
from functools import cache
from random import Random

from evofleet.infra.store.call_accounting import Meter, OverBudget
from evofleet.infra.store.calls import Call
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.memory import MemoryStore
from evofleet.infra.store.scheduler_writes import Ownership
from evofleet.infra.store.wait_queues import WaitQueues
from evofleet.infra.store.worker_writes import Lease
from evofleet.pipelines.config.fingerprint import Identity
from evofleet.pipelines.data.outcomes import Outcome, Trace
from evofleet.pipelines.reporting.build_result import result_of
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.rungs import minibatch_rows
from evofleet.schedulers.planner import decide
from evofleet.workers.context import TaskContext
from evofleet.workers.tasks.promote import promote
from tests.unit.builders import entry, example
from tests.virtual_clock import run_on_virtual_clock

_TRACE, _OUTCOMES = Trace(), (Outcome(score=0), Outcome(score=1))


class Run:
    """Each child is right `step` more often than its parent; a function gives it by job.

    A subclass changes the script through `usage`, `call_seconds`, `outcome`, `bill` and `death`.
    """

    call_seconds = None

    def __init__(self, spec, step, seed=0, start=0.5, hard=()):
        self.spec, self.step, self.rng = spec, step, Random(seed)
        # Counted here, and not by the store: the evaluations made, and those that it refused.
        self.evals = self.refused_evals = 0
        others = range(1, spec.search.islands)
        first = entry("seed", minibatch_rows(0, spec.sizes), shared_with=others)
        self.chance = {first.id: start}
        self._store, self._leases, self._queues = MemoryStore(slots=0).run("run"), {}, WaitQueues()
        self._view, self._owner = RunView(self._store), Ownership(self._store)
        run_on_virtual_clock(self._run(log_entries.Started(spec=spec, hard=hard), first))
        self.result = result_of("run", "finished", self.state, self.usage)

    @property
    def state(self):
        return self._view.state

    @property
    def usage(self):
        return self._view.usage

    @property
    def log(self):
        return [logged for _, logged in self._store.contents.log]

    def outcome(self, candidate, row):
        return _OUTCOMES[self.rng.random() < self.chance[candidate]]

    def bill(self, job):
        return log_entries.Billed(job=job.id)

    def death(self, job):
        """Return a dead letter where the job is to kill its workers."""

    def verdicts(self):
        return Counter(decided.verdict for decided in self.entries("judged"))

    def entries(self, kind):
        return [logged for logged in self.log if logged.kind == kind]

    def proposals(self):
        return [admitted.job for admitted in self.entries("admitted") if admitted.job.proposal]

    async def _run(self, started, seed):
        await self._store.create(started, Identity(parts={}), [seed], _val(self.spec.sizes.val))
        await self._owner.keep()
        await self._view.refresh()
        while not self.state.lifecycle.halted:
            if decision := decide(self.state, self.usage):
                await self._owner.apply(decision, self._view)
                if decision.kind == "admitted":
                    await self._claim(decision.job.id, decision.job.first_step)
            else:
                await self._finish(self.rng.choice(list(self.state.jobs.open.values())))
            await self._view.refresh()

    async def _claim(self, job, step):
        self._leases[job] = await Lease.claim(self._store, job, step)
        return self._leases[job]

    async def _finish(self, job):
        """Give a proposal its child, or take any other job to the end of its chain."""
        lease = self._leases[job.id]
        if dead := self.death(job):
            await self._owner.dead_letter(dead)
        elif job.candidate is None:
            await lease.enter([self._child(job)], self.bill(job))
            await self._claim(job.id, "evaluate_shard")
        else:
            if job.first_step != "promote":
                await self._evaluate(lease)
                lease = await self._claim(job.id, "promote")
            await promote(TaskContext(lease, None, None, None))
            if migration := await self._claim(job.id, "migrate"):
                await migration.advance(None)

    def _child(self, job):
        parents = job.proposal.parents
        lineage = {"parents": parents, "island": job.island, "strategy": job.proposal.strategy}
        child = entry(f"child {job.id}", job.rows, **lineage)
        step = self.step(job, self.rng) if callable(self.step) else self.step
        self.chance[child.id] = self.chance[parents[0]] + step
        return child

    async def _evaluate(self, lease):
        meter, candidate = Meter(lease, self._queues), lease.candidate
        if lease.job.probe is not None:
            await lease.probed(takes_temperature=True)
        job, known = lease.job, self.state.population.by_id[candidate].outcomes
        for row in [row for row in job.rows if row not in known or known[row].is_due(job.retry)]:
            try:
                await meter.reserve(call := Call("eval", id=str(self.evals)))
            except OverBudget as refusal:
                self.refused_evals += 1
                await lease.budget_exhausted(refusal.limit)
                continue
            self.evals += 1
            await meter.answered(call)
            outcome, seconds = self.outcome(candidate, row), self.call_seconds
            outcome = outcome.model_copy(update={"retry": job.retry}) if job.retry else outcome
            scored = log_entries.Scored(
                candidate=candidate, row=row, outcome=outcome, seconds=seconds
            )
            await lease.record(scored, _TRACE, hit=False)
        await lease.advance("promote")


@cache
def _val(size):
    """Return val's rows, of which `promote` quotes one where a seed scores 0."""
    return [example(n, "in", "out").model_copy(update={"id": f"val:{n}"}) for n in range(size)]
