"""What the run has learned: earlier edits and reference prompts, each with its evidence."""

import re
from collections.abc import Iterator

from evofleet.pipelines.strategies.protocol import FullBrief, Sibling
from evofleet.pipelines.strategies.requests import task
from evofleet.pipelines.text import clip, count, quoted, tidy, without_binary

_BROKEN_INPUT, _FEEDBACK = 120, 400  # characters
# Its frames are of a text that the request does not show.
_TRACEBACK = re.compile(r"Traceback \(most recent call last\):\n(?: .*\n)*")


def earlier_edits(brief: FullBrief, room: int) -> Iterator[str]:
    """Yield the run's edits in up to three lists. Where room is short, the latest are kept."""
    name = task.noun(brief)
    lists = {
        f"# Edits of the current {name} so far; do not repeat one": brief.history,
        f"# The edits that led to the current {name}, oldest first": brief.lineage,
        "# Recent edits of other versions": brief.elsewhere,
    }
    for title, edits in lists.items():
        lines: list[str] = []
        for edit in reversed(edits):
            if (room := room - len(line := _line(brief, edit))) >= 0:
                lines.insert(0, line)
        if lines:
            yield "\n".join([title, *lines])


def references(brief: FullBrief, room: int) -> Iterator[str]:
    """Yield the reference prompts that fit, each with its score beside the parent's."""
    name = task.noun(brief)
    for mate in brief.mates:
        if (room := room - len(mate.text)) < 0:
            return
        about = brief.about_mates.get(mate.text)
        notes = [about.change, _scores(brief, about, f"the current {name}")] if about else []
        title = "# Another version; take from it only what would help"
        yield "\n".join([title, *filter(None, notes), quoted("other", mate.text)])


def _line(brief: FullBrief, edit: Sibling) -> str:
    change = edit.change or "No usable edit."
    parts = [change if change.endswith((".", "!", "?")) else f"{change}."]
    parts.append(_scores(brief, edit, "its parent") or f"Result: {edit.fate}.")
    if edit.crashes:
        parts.append(f"Scoring failed {count(edit.crashes, 'time')}.")
    if edit.broke and not brief.spec.one_problem:
        inputs = (repr(clip(without_binary(text), _BROKEN_INPUT)) for text in edit.broke)
        parts.append(f"It did worse on {', '.join(inputs)}.")
    if edit.feedback:
        said = _TRACEBACK.sub("", without_binary(edit.feedback))
        parts.append(f"Feedback: {tidy(clip(said, _FEEDBACK))}")
    return f"- {' '.join(parts)}"


def _scores(brief: FullBrief, edit: Sibling, rival: str) -> str:
    if edit.scores is None:
        return ""
    own, theirs = edit.scores
    if brief.spec.one_problem:
        return f"It scored {own:.7g}, and {rival} {theirs:.7g}."
    return f"It scored {own:.3g}, and {rival} {theirs:.3g}, on {count(edit.rows, 'row')}."
