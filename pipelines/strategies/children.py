"""What becomes of each proposed child: a record for the run, or a refusal."""

from collections.abc import Sequence

from evofleet.pipelines.config.spec import Rules
from evofleet.pipelines.data.candidates import Candidate, CandidateRecord
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.editing.similarity import is_near_duplicate
from evofleet.pipelines.state.jobs import Job
from evofleet.pipelines.state.log_entries import Refused
from evofleet.pipelines.strategies.protocol import Child
from evofleet.pipelines.strategies.validation import is_leak, objection, quotes
from evofleet.pipelines.text import count, new_sentences

_CHANGE_LENGTH = 200
_NEARLY = "it is nearly the same as one that was tried before"


def vet(
    proposed: Child,
    job: Job,
    strategy: str,
    parents: Sequence[CandidateRecord],
    shown: Sequence[Example],
    earlier: Sequence[Candidate],
    rules: Rules,
) -> CandidateRecord | Refused:
    """Return the record of a child that passes the validators, or else the refusal.

    `shown` holds the train rows that the strategy could have copied into the text. `earlier` holds
    candidates that it must not nearly repeat.
    """
    parent, child = parents[0].candidate, proposed.candidate
    change = proposed.summary or describe_change(parent, child)
    inherited = {row for record in parents for row in record.quoted}
    # A row that the user put in the seed is the user's choice.
    quoted = [
        row
        for row in shown
        if quotes(child.text, row) and (row.id in inherited or not quotes(parent.text, row))
    ]
    if reason := objection(child, parent, is_leak(quoted), rules):
        return Refused(job=job.id, reason="invalid", detail=reason, change=change)
    if child == parent or _nearly_repeats(child, parent, earlier):
        detail = "it changes nothing" if child == parent else _NEARLY
        return Refused(job=job.id, reason="duplicate", detail=detail, change=change)
    return CandidateRecord(
        id=child.id,
        candidate=child,
        island=job.island,
        screen=job.rows,
        parents=tuple(record.id for record in parents),
        strategy=strategy,
        change=change,
        summarised=bool(proposed.summary),
        quoted=tuple(row.id for row in quoted),
        leaks=is_leak(quoted),
    )


def _nearly_repeats(child: Candidate, parent: Candidate, earlier: Sequence[Candidate]) -> bool:
    """Return whether only trifles of its text are new. The store refuses an exact copy."""
    peers = [e for e in earlier if (e.examples, e.params) == (child.examples, child.params)]
    if not peers or child in peers:
        return False
    changed = [name for name, text in child.components.items() if text != parent.components[name]]
    if len(changed) != 1:
        return False
    (name,) = changed
    others = (e for e in peers if e.with_components({name: child.components[name]}) == child)
    texts = (each.components[name] for each in others)
    return is_near_duplicate(child.components[name], parent.components[name], texts)


def describe_change(parent: Candidate, child: Candidate) -> str:
    """Say in a sentence what the child changed, where its author gave no summary."""
    added, removed = new_sentences(parent.text, child.text), new_sentences(child.text, parent.text)
    if added or removed:
        verb, told = ("Added", " ".join(added)) if added else ("Removed", " ".join(removed))
        if len(told) <= _CHANGE_LENGTH:  # a part of a larger change would misrepresent it
            return f'{verb} "{told}".'
        return f"Added {count(len(added), 'sentence')}, and removed {len(removed)}."
    if child.examples != parent.examples:
        return f"Kept the text, with {count(len(child.examples), 'few-shot example')}."
    if child.temperature != parent.temperature:
        return f"Kept the text, at temperature {child.temperature}."
    return "Changed nothing of substance."
