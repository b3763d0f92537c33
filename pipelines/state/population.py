"""Every candidate of a run, and which of them are being evaluated or wait in a queue."""

from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.jobs import Job
from evofleet.pipelines.state.log_entries import Decided, Refused


class Population:
    """The view of a run that holds its candidates."""

    def __init__(self) -> None:
        self.by_id: dict[str, CandidateState] = {}
        self.seeds: list[CandidateState] = []
        self.measuring: dict[str, CandidateState] = {}
        self.queued: dict[str, CandidateState] = {}

    def enter(self, record: CandidateRecord, job: Job | None) -> CandidateState:
        """Add a child of `job`, or a seed where there is no job."""
        if job is None:
            candidate = CandidateState(record, None, set(record.islands))
            self.seeds.append(candidate)
        else:
            parent = self.by_id[record.parents[0]]
            traces = job.proposal.traces if job.proposal else ()
            candidate = CandidateState(
                record, parent, {record.island}, parent.depth + 1, job.round, traces, job.id
            )
            parent.children.append(candidate)
        self.by_id[record.id] = self.measuring[record.id] = candidate
        return candidate

    def refuse(self, job: Job, refusal: Refused) -> None:
        """Note a refused child with its parent, for that parent's later reflections."""
        if proposal := job.proposal:
            self.by_id[proposal.parents[0]].children.append((proposal.strategy, refusal))

    def admit(self, job: Job) -> None:
        """Count a proposal with its parent, or take a job's candidate out of its queue."""
        if job.proposal:
            self.by_id[job.proposal.parents[0]].proposals[job.proposal.strategy] += 1
        elif job.candidate:
            candidate = self.by_id[job.candidate]
            if candidate.status == "queued" and candidate.rung == job.rung:
                candidate.status = "measuring"
                self.measuring[candidate.id] = self.queued.pop(candidate.id)

    def record_verdict(self, decided: Decided) -> CandidateState:
        """Move a candidate to where its verdict puts it."""
        candidate = self.by_id[decided.candidate]
        candidate.verdict = decided
        self.measuring.pop(candidate.id, None)
        self.queued.pop(candidate.id, None)
        if decided.rung == 0 and decided.gain is not None:
            candidate.minibatch_gain = decided.gain
        if decided.verdict == "pruned":
            candidate.status = "pruned"
            candidate.rung -= decided.by == "cohort"  # it lost on the rung that it had just passed
        elif decided.verdict == "archived":
            candidate.status = "archived"
        else:
            candidate.rung, candidate.status = decided.rung + 1, "queued"
            self.queued[candidate.id] = candidate
        return candidate
