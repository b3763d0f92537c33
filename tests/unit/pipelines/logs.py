"""A run's log, written from given scores."""

from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.reporting.build_result import result_of
from evofleet.pipelines.reporting.gain import gain_of
from evofleet.pipelines.state import log_entries as log
from evofleet.pipelines.state.jobs import Job
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import UsageCounters
from tests.unit.builders import entry, spec

SEED = entry("seed").id


class Log:
    """A run whose seed and children have the given scores on val."""

    def __init__(self, seed, *children, test=0, **changes):
        self.spec = spec(val=len(seed), test=test).model_copy(update=changes)
        self.state = RunState([log.Started(spec=self.spec), log.Entered(entry=entry("seed"))])
        self.archive(SEED, seed)
        self.children = [self.child(scores) for scores in children]

    def child(self, scores, parent=SEED):
        job = Job(id=self.state.jobs.next_id, purpose="search", island=0, round=1, rows=())
        record = entry(f"child {job.id}", parents=(parent,))
        self.state.extend([log.Admitted(job=job), log.Entered(entry=record, job=job.id)])
        self.archive(record.id, scores)
        return record.id

    def archive(self, candidate, scores):
        self.score(candidate, "val", scores)
        verdict = "archived" if len(scores) == self.spec.sizes.val else "pruned"
        self.state.apply(log.Decided(candidate=candidate, rung=1, verdict=verdict))

    def score(self, candidate, split, scores):
        for place, score in enumerate(scores):
            outcome = score if isinstance(score, Outcome) else Outcome(score=score)
            self.state.apply(
                log.Scored(candidate=candidate, row=f"{split}:{place}", outcome=outcome)
            )

    @property
    def result(self):
        return result_of("run", "finished", self.state, UsageCounters())

    @property
    def gain(self):
        return gain_of(self.state, self.state.baseline, self.state.best, ())
