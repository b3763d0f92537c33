"""What becomes of a job that outlived its lease, and of a run with dead work."""

from evofleet.pipelines.state.jobs import Step
from evofleet.pipelines.state.log_entries import DeadLettered
from evofleet.pipelines.state.run_state import RunState

_MOST_STALLS = 4  # the last two as the only suspect in its process
_MOST_CULPRITS = 3


def is_worth_sending(resends: int, *, queues_are_empty: bool) -> bool:
    """While messages wait, this job's may be among them, so it is sent more rarely."""
    return queues_are_empty or resends in (1, 2, 4) or resends % 8 == 0


def set_aside(job: int, step: Step, stalls: int) -> DeadLettered | None:
    if stalls < _MOST_STALLS:
        return None
    error = (
        f"{stalls} workers in a row died or froze in its {step} task. "
        "Your metric, evaluator or strategy may crash on it, or use up the memory"
    )
    return DeadLettered(job=job, step=step, error=error)


def hopeless(state: RunState) -> str | None:
    """The error, where the run can have no true result or would go on killing workers."""
    dead = state.jobs.dead.values()
    culprits = {job.candidate or job.id for job in dead}
    if len(culprits) < _MOST_CULPRITS and all(j.purpose in ("search", "verify") for j in dead):
        return None
    return f"it cannot go on without work that kills its workers. {state.lifecycle.warnings[-1]}"
