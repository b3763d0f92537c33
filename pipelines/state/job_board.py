"""The jobs of a run that are open or dead-lettered."""

from collections import Counter

from evofleet.pipelines.state.jobs import Job, Purpose
from evofleet.pipelines.state.log_entries import Limit


class JobBoard:
    """The view of a run that holds its jobs."""

    def __init__(self) -> None:
        self.open: dict[int, Job] = {}
        self.dead: dict[int, Job] = {}
        self.next_id = 1
        self.admitted_rows = Counter[Purpose]()
        self.exhausted: dict[Purpose, Limit] = {}  # the limit that refused such a job a call

    def admit(self, job: Job) -> None:
        """Record a job as open, and count its rows under its purpose."""
        self.open[job.id] = job
        self.next_id = job.id + 1
        self.admitted_rows[job.purpose] += len(job.rows)

    def assign(self, job: Job, child: str) -> None:
        """Make a proposal's first child the candidate that the rest of its chain scores."""
        if job.candidate is None:
            self.open[job.id] = job.model_copy(update={"candidate": child})

    def drop_all(self) -> None:
        """Forget every open and dead-lettered job, as the search or the run has ended."""
        self.open, self.dead = {}, {}
