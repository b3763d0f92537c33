"""What becomes of each proposed child: a record for the run, or a refusal."""

from collections.abc import Sequence

from evofleet.pipelines.config.spec import Rules
from evofleet.pipelines.data.candidates import Candidate, CandidateRecord
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.state.jobs import Job
from evofleet.pipelines.state.log_entries import Refused
from evofleet.pipelines.strategies.validation import is_leak, objection, quotes
from evofleet.pipelines.text import added_sentences, clip, count

_CHANGE_LENGTH = 200


def vet(
    child: Candidate,
    job: Job,
    strategy: str,
    parents: Sequence[CandidateRecord],
    shown: Sequence[Example],
    rules: Rules,
) -> CandidateRecord | Refused:
    """Return the record of a child that passes the validators, or else the refusal.

    `shown` holds the train rows that the strategy could have copied into the text.
    """
    parent = parents[0].candidate
    change = describe_change(parent, child)
    inherited = {row for record in parents for row in record.quoted}
    # A row that the user put in the seed is the user's choice.
    quoted = [
        row
        for row in shown
        if quotes(child.text, row) and (row.id in inherited or not quotes(parent.text, row))
    ]
    if reason := objection(child, parent, is_leak(quoted), rules):
        return Refused(job=job.id, reason="invalid", detail=reason, change=change)
    return CandidateRecord(
        id=child.id,
        candidate=child,
        island=job.island,
        screen=job.rows,
        parents=tuple(record.id for record in parents),
        strategy=strategy,
        change=change,
        quoted=tuple(row.id for row in quoted),
        leaks=is_leak(quoted),
    )


def describe_change(parent: Candidate, child: Candidate) -> str:
    """Say in a sentence what the child changed. Later reflection requests quote it."""
    if added := added_sentences(parent.text, child.text):
        return f'Added "{clip(added, _CHANGE_LENGTH)}".'
    if removed := added_sentences(child.text, parent.text):
        return f'Removed "{clip(removed, _CHANGE_LENGTH)}".'
    if child.examples != parent.examples:
        return f"Kept the text, with {count(len(child.examples), 'few-shot example')}."
    if child.temperature != parent.temperature:
        return f"Kept the text, at temperature {child.temperature}."
    return "Changed nothing of substance."
