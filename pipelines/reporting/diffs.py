"""How one candidate differs from another, sentence by sentence."""

import re
from difflib import SequenceMatcher

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.reporting.schemas.report import Edit

# Chinese and Japanese put no space after a sentence, which may end inside its quotation marks.
_STOPS, _CLOSERS = "\u3002\uff01\uff1f\uff0e", "\u300d\u300f\uff09\u201d"
_BOUNDARY = re.compile(
    rf"(?<=[.!?\u061f\u06d4\u0964] )|(?<=\n)"
    rf"|(?:(?<=[{_STOPS}])|(?<=[{_STOPS}][{_CLOSERS}]))(?![{_STOPS}{_CLOSERS}\n])"
)
_MOST_PARTS = 2000  # matching takes quadratic time at worst


def diff(before: Candidate, after: Candidate) -> list[Edit]:
    """Return the kept, removed and added stretches that turn `before` into `after`."""
    old, new = _parts(before), _parts(after)
    # Only a line's indentation counts: a sentence is the same at the end of a text and within it.
    matcher = SequenceMatcher(None, [p.rstrip() for p in old], [p.rstrip() for p in new])
    edits = []
    for kind, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        gone, come = "".join(old[old_from:old_to]), "".join(new[new_from:new_to])
        if kind == "equal":
            edits.append(Edit(kind="kept", text=come))
        else:
            edits += [Edit(kind="removed", text=gone), Edit(kind="added", text=come)]
    return [edit for edit in edits if edit.text]


def _whole_text(candidate: Candidate) -> str:
    """Return a candidate's text, followed by its few-shot examples and parameters.

    Its scores depend on those too, so a diff must show them.
    """
    examples = [
        f"[few-shot input] {each.input}\n[few-shot reply] {each.answer}"
        for each in candidate.examples
    ]
    params = [f"[{name}] {value}" for name, value in candidate.params.items()]
    return "\n".join([candidate.text, *examples, *params])


def _parts(candidate: Candidate) -> list[str]:
    """Split a candidate into sentences and lines. Any past `_MOST_PARTS` are joined into one."""
    parts = list(filter(None, _BOUNDARY.split(_whole_text(candidate))))
    return (
        parts if len(parts) <= _MOST_PARTS else [*parts[:_MOST_PARTS], "".join(parts[_MOST_PARTS:])]
    )
