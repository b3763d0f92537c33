"""The planner over a whole run, with the jobs finished in a seeded random order."""

from collections import Counter
from random import Random

from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.reporting.build_result import result_of
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.rungs import minibatch_rows, rung_rows
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.schedulers.planner import decide
from evofleet.schedulers.promotion.ladder import gate
from evofleet.schedulers.promotion.policy import Evidence
from tests.unit.policies.builders import entry


class Run:
    """Each child is right `step` more often than its parent; a function gives it by job."""

    def __init__(self, spec, step, seed=0, start=0.5, hard=()):
        self.spec, self.step, self.rng, self.log, self.evals = spec, step, Random(seed), [], 0
        others = range(1, spec.search.islands)
        self.state, first = (
            RunState(),
            entry("seed", minibatch_rows(0, spec.sizes), shared_with=others),
        )
        self.chance = {first.id: start}
        self.add(log_entries.Started(spec=spec, hard=hard))
        self.add(log_entries.Entered(entry=first))
        while not self.state.lifecycle.halted:
            if decision := decide(self.state, self.usage):
                self.add(decision)
            else:
                self.finish(self.rng.choice(list(self.state.jobs.open.values())))
        self.result = result_of("run", "finished", self.state, self.usage)

    @property
    def usage(self):
        return UsageCounters(evals=self.evals)

    def add(self, fact):
        self.log.append(fact)
        self.state.apply(fact)

    def finish(self, job):
        if job.probe is not None:
            self.add(log_entries.Probed(takes_temperature=True))
        if job.candidate is None:
            parents = job.proposal.parents
            lineage = {"parents": parents, "island": job.island, "strategy": job.proposal.strategy}
            child = entry(f"child {job.id}", job.rows, **lineage)
            step = self.step(job, self.rng) if callable(self.step) else self.step
            self.chance[child.id] = self.chance[parents[0]] + step
            self.add(log_entries.Entered(entry=child, job=job.id))
            return
        candidate = self.state.population.by_id[job.candidate]
        for row in candidate.missing(job.rows):
            if self.evals >= (self.spec.limits.max_evals or 10**9) - job.holdback.evals:
                self.add(log_entries.BudgetExhausted(job=job.id, limit="max_evals"))
                break
            self.evals += 1
            outcome = Outcome(score=self.rng.random() < self.chance[candidate.id])
            self.add(log_entries.Scored(candidate=candidate.id, row=row, outcome=outcome))
        if job.rung == candidate.rung and candidate.status in ("queued", "measuring"):
            rows = rung_rows(candidate.record, job.rung, self.spec.sizes)
            theirs = self.state.population.by_id[job.bar.against].outcomes if job.bar else {}
            facts_so_far = (candidate.outcomes, job.bar, theirs)
            if decided := gate.verdict(
                Evidence(self.spec, candidate.id, job.rung, rows, *facts_so_far)
            ):
                self.add(decided)
        self.add(log_entries.Closed(job=job.id))

    def verdicts(self):
        return Counter(fact.verdict for fact in self.log if fact.kind == "judged")

    def facts(self, kind):
        return [fact for fact in self.log if fact.kind == kind]

    def proposals(self):
        return [fact.job for fact in self.facts("admitted") if fact.job.proposal]
