"""What becomes of a job that outlived its lease: it is sent again, or dead-lettered."""

from evofleet.pipelines.state.jobs import Step
from evofleet.pipelines.state.log_entries import DeadLettered

_MOST_STALLS = 4  # the last two as the only suspected poison job in its process


def is_worth_sending(resends: int, *, queues_are_empty: bool) -> bool:
    """Return whether to send an overdue job again. Its message may still be in a queue."""
    return queues_are_empty or resends in (1, 2, 4) or resends % 8 == 0


def dead_letter(job: int, step: Step, stalls: int) -> DeadLettered | None:
    """Return the log entry that dead-letters a job, once it has stalled too many workers."""
    if stalls < _MOST_STALLS:
        return None
    error = (
        f"{stalls} workers in a row died or froze in its {step} task. "
        "Your metric, evaluator or strategy may crash on it, or use up the memory"
    )
    return DeadLettered(job=job, step=step, error=error)
