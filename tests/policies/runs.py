"""The planner over a whole run, with the jobs finished in a seeded random order."""

from collections import Counter
from random import Random

from evofleet.pipelines import facts
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.report import result_of
from evofleet.pipelines.rungs import rung_rows, screen_rows
from evofleet.pipelines.spend import Books
from evofleet.schedulers import gate
from evofleet.schedulers.planner import decide
from tests.policies.builders import entry


class Run:
    """Each child is right `step` more often than its parent; a function gives it by job."""

    def __init__(self, spec, step, seed=0, start=0.5, hard=()):
        self.spec, self.step, self.rng, self.log, self.evals = spec, step, Random(seed), [], 0
        others = range(1, spec.search.islands)
        self.ledger, first = Ledger(), entry("seed", screen_rows(0, spec.sizes), shared_with=others)
        self.chance = {first.id: start}
        self.add(facts.Started(spec=spec, hard=hard))
        self.add(facts.Entered(entry=first))
        while not self.ledger.halted:
            if decision := decide(self.ledger, self.books):
                self.add(decision)
            else:
                self.finish(self.rng.choice(list(self.ledger.jobs.values())))
        self.result = result_of("run", "finished", self.ledger, self.books)

    @property
    def books(self):
        return Books(evals=self.evals)

    def add(self, fact):
        self.log.append(fact)
        self.ledger.apply(fact)

    def finish(self, job):
        if job.probe is not None:
            self.add(facts.Probed(takes_temperature=True))
        if job.candidate is None:
            parents = job.proposal.parents
            lineage = {"parents": parents, "island": job.island, "strategy": job.proposal.strategy}
            child = entry(f"child {job.id}", job.rows, **lineage)
            step = self.step(job, self.rng) if callable(self.step) else self.step
            self.chance[child.id] = self.chance[parents[0]] + step
            self.add(facts.Entered(entry=child, job=job.id))
            return
        member = self.ledger.members[job.candidate]
        for row in member.missing(job.rows):
            if self.evals >= (self.spec.limits.max_evals or 10**9) - job.holdback.evals:
                self.add(facts.Starved(job=job.id, limit="max_evals"))
                break
            self.evals += 1
            outcome = facts.Outcome(score=self.rng.random() < self.chance[member.id])
            self.add(facts.Scored(candidate=member.id, row=row, outcome=outcome))
        if job.rung == member.rung and member.status in ("queued", "measuring"):
            rows = rung_rows(member.entry, job.rung, self.spec.sizes)
            theirs = self.ledger.members[job.bar.against].outcomes if job.bar else {}
            facts_so_far = (member.outcomes, job.bar, theirs, self.spec)
            if judged := gate.verdict(member.id, job.rung, rows, *facts_so_far):
                self.add(judged)
        self.add(facts.Closed(job=job.id))

    def verdicts(self):
        return Counter(fact.verdict for fact in self.log if fact.kind == "judged")

    def facts(self, kind):
        return [fact for fact in self.log if fact.kind == kind]

    def proposals(self):
        return [fact.job for fact in self.facts("admitted") if fact.job.proposal]
