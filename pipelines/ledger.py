"""A run's log, folded into the state that the scheduler decides on and that reports describe."""

from bisect import insort
from collections import Counter
from collections.abc import Iterable
from typing import assert_never

from evofleet.pipelines import facts
from evofleet.pipelines.archive import ELITES, Archive
from evofleet.pipelines.epochs import Epoch, Point
from evofleet.pipelines.examples import first_rows, split_of
from evofleet.pipelines.jobs import Job, Purpose
from evofleet.pipelines.members import Member, Scale
from evofleet.pipelines.spec import Limits, Spec
from evofleet.pipelines.tallies import Tallies


class Ledger:
    spec: Spec

    def __init__(self, log: Iterable[facts.Fact] = ()) -> None:
        self.members: dict[str, Member] = {}
        self.seeds: list[Member] = []
        self.measuring: dict[str, Member] = {}
        self.queued: dict[str, Member] = {}
        self._epoch_began = 0  # as a count of closed proposals
        self.archive = Archive()
        self.tallies = Tallies()
        self.epochs: list[Epoch] = []  # the run as each ended, from the first proposal on
        self.scale = Scale()
        self._seen: tuple[float, ...] = ()  # the lowest and the highest score
        self.jobs: dict[int, Job] = {}
        self.dead: dict[int, Job] = {}  # set aside
        self.next_job = 1
        self.admitted_rows: Counter[Purpose] = Counter()
        self.proposed: Counter[int] = Counter()  # by island
        self.refusals: list[facts.Refused] = []
        # For each rung, the first job admitted after it last made progress.
        self.progress: dict[int, int] = {}
        self.closed_proposals: list[int] = []
        self.childless: set[int] = set()  # among those
        self.starved: dict[Purpose, facts.Limit] = {}
        self.successes = 0
        self.failures: list[facts.Outcome] = []
        self.timed = 0
        self.call_seconds = 0.0
        self.slowest_call = 0.0
        self.hard: tuple[str, ...] = ()
        self.takes_temperature: bool | None = None  # until the probe
        self.finalists: list[Member] | None = None  # until a staged run turns to temperatures
        self.known_exact = False  # a measurement cannot tell, so its reader says
        self.notes: tuple[str, ...] = ()
        self.warnings: list[str] = []
        self.selected: facts.Selected | None = None
        self.halted: facts.Halted | None = None
        self.extend(log)

    @property
    def baseline(self) -> Member | None:
        """The best seed, once every seed is fully measured."""
        if any(seed.status != "archived" for seed in self.seeds):
            return None
        return max(self.seeds, key=lambda seed: self.archive.quality(seed, self.scale))

    @property
    def best(self) -> Member | None:
        return self.members[self.selected.candidate] if self.selected else self.archive.best

    @property
    def extremes(self) -> tuple[float, float]:
        """How low and how high a score can be, as far as the whole run has shown."""
        if not self._seen or self._seen[0] == self._seen[1]:
            return self.scale.low, self.scale.high
        return self._seen[0], self._seen[1]

    @property
    def is_exact(self) -> bool:
        """One problem, scored once on train and once on val, and never differently."""
        if self.spec.measuring:
            return self.known_exact
        once = self.spec.one_problem and self.spec.sizes.val == 1
        return once and all(
            len({outcome.score for outcome in member.outcomes.values()}) == 1
            for member in self.archive.members
        )

    @property
    def now(self) -> Epoch:
        """The run at this moment, as an epoch's end records it."""
        frontier = tuple(
            Point(member.entry.candidate.length, self.archive.quality(member, self.scale))
            for member in self.archive.part(self.archive.elites).length_frontier(self.scale)
        )
        return Epoch(frontier, self.successes + len(self.failures), len(self.tallies.cells))

    def extend(self, log: Iterable[facts.Fact]) -> None:
        for fact in log:
            self.apply(fact)

    def apply(self, fact: facts.Fact) -> None:  # noqa: C901  (one case a kind of fact)
        match fact:
            case facts.Started():
                self._start(fact)
            case facts.Entered():
                self._enter(fact)
            case facts.Refused():
                self._refuse(fact)
            case facts.Billed():
                self.tallies.billed(self.jobs[fact.job], fact)
            case facts.Admitted():
                self._admit(fact.job)
            case facts.Scored():
                self._score(fact)
            case facts.Judged():
                self._judge(fact)
            case facts.Migrated():
                self.members[fact.candidate].islands.add(fact.target)
            case facts.Starved():
                self.starved[self.jobs[fact.job].purpose] = fact.limit
            case facts.Closed():
                self._close(self.jobs.pop(fact.job))
            case facts.SetAside():
                self.dead[fact.job] = self.jobs.pop(fact.job)
                self.warnings.append(f"Job {fact.job} was set aside: {fact.error}")
            case facts.Retried():
                self.jobs[fact.job] = self.dead.pop(fact.job)
            case facts.Probed():
                self.takes_temperature = fact.takes_temperature
            case facts.Staged():
                self.finalists = [self.members[id] for id in fact.finalists]
            case facts.Warned():
                self.warnings.append(fact.text)
            case facts.Selected():
                self.selected, self.jobs, self.dead = fact, {}, {}
            case facts.Halted():
                self.halted = fact
                if fact.state == "finished":
                    self.jobs, self.dead = {}, {}
            case _:
                assert_never(fact)

    def _start(self, fact: facts.Started) -> None:
        ended_by = self.selected.reason if self.selected else ""
        lifted = ended_by in Limits.model_fields and (
            getattr(self.spec.limits, ended_by) != getattr(fact.spec.limits, ended_by)
        )
        if lifted or (self.halted and self.halted.state == "finished"):
            self.selected = self.finalists = None
            # New settings get a fair try, also where the old ones had converged.
            self.progress = dict.fromkeys(range(fact.spec.sizes.last_rung + 1), self.next_job)
            self.epochs.clear()
        if not fact.spec.search.staged:
            self.finalists = None
        self.spec, self.notes, self.hard, self.halted = fact.spec, fact.notes, fact.hard, None
        self.warnings += [text for text in fact.warnings if text not in self.warnings]
        self.archive.rows = first_rows("val", fact.spec.sizes.val)
        self.archive.room = ELITES * fact.spec.search.islands
        self.starved.clear()

    def _enter(self, fact: facts.Entered) -> None:
        entry = fact.entry
        if fact.job is None:
            member = Member(entry, None, set(entry.islands))
            self.seeds.append(member)
        else:
            parent, job = self.members[entry.parents[0]], self.jobs[fact.job]
            shown = job.proposal.traces if job.proposal else ()
            member = Member(entry, parent, {entry.island}, parent.depth + 1, job.round, shown)
            parent.children.append(member)
            self.tallies.entered(member)
            if job.candidate is None:
                self.jobs[job.id] = job.model_copy(update={"candidate": entry.id})
        self.members[entry.id] = self.measuring[entry.id] = member

    def _refuse(self, fact: facts.Refused) -> None:
        self.refusals.append(fact)
        if proposal := self.jobs[fact.job].proposal:
            self.members[proposal.parents[0]].children.append((proposal.strategy, fact))

    def _admit(self, job: Job) -> None:
        self.jobs[job.id] = job
        self.next_job = job.id + 1
        self.admitted_rows[job.purpose] += len(job.rows)
        if job.proposal:
            self.proposed[job.island] += 1
            self.tallies.proposed(job, job.proposal)
            self.members[job.proposal.parents[0]].proposals[job.proposal.strategy] += 1
        elif job.candidate:
            member = self.members[job.candidate]
            if member.status == "queued" and member.rung == job.rung:
                member.status = "measuring"
                self.measuring[member.id] = self.queued.pop(member.id)

    def _close(self, job: Job) -> None:
        if job.proposal is None:
            return
        insort(self.closed_proposals, job.id)
        if job.candidate is None:
            self.childless.add(job.id)
        search, closed = self.spec.search, len(self.closed_proposals)
        length = self.spec.stopping.epoch * search.width * search.islands
        if self.archive.best and (not self.epochs or closed - self._epoch_began >= length):
            self.epochs.append(self.now)
            self._epoch_began = closed

    def _score(self, fact: facts.Scored) -> None:
        self.members[fact.candidate].add(fact.row, fact.outcome)
        self.tallies.scored(fact)
        if fact.outcome.score is None:
            self.failures.append(fact.outcome)
        else:
            self.successes += 1
            seen = (*self._seen, fact.outcome.score)
            self._seen = min(seen), max(seen)
            if split_of(fact.row) != "test":
                self.scale = self.scale.including(fact.outcome.score)
        if fact.seconds is not None:
            self.timed += 1
            self.call_seconds += fact.seconds
            self.slowest_call = max(self.slowest_call, fact.seconds)

    def _judge(self, fact: facts.Judged) -> None:
        member = self.members[fact.candidate]
        member.verdict = fact
        self.measuring.pop(member.id, None)
        self.queued.pop(member.id, None)
        if fact.rung == 0 and fact.gain is not None:
            member.screen_gain = fact.gain
        self.tallies.judged(member, fact)
        if fact.verdict == "pruned":
            member.status = "pruned"
            member.rung -= fact.by == "cohort"  # it lost on the rung that it had just passed
        elif fact.verdict == "archived":
            member.status = "archived"
            if self.archive.add(member, self.scale):
                self.progress[fact.rung] = self.next_job
        else:
            member.rung, member.status = fact.rung + 1, "queued"
            self.queued[member.id] = member
            self.progress[fact.rung] = self.next_job
