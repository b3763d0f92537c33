"""The validators: the checks that a child passes before anything is spent on it."""

import re
from collections.abc import Sequence

from evofleet.pipelines.config.spec import Rules
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.messages import PLACEHOLDER
from evofleet.pipelines.editing.regions import keeps_frame
from evofleet.pipelines.editing.text_kind import is_code
from evofleet.pipelines.text import clip, fold

_LATEX = re.compile(r"\\[a-zA-Z]{2,20}(?:\{\w*\})+")
_SHORTEST_QUOTE, _LONGEST_QUOTE = 16, 120  # characters of a row that identify it
_LEAK_ROWS, _LEAK_CHARACTERS = 3, 200  # either amount is quoting at length


def objection(child: Candidate, parent: Candidate, leaks: bool, rules: Rules) -> str | None:
    """Return why `child` breaks the run's rules, or None if it may be evaluated."""
    if child.length > rules.max_length:
        return f"it has {child.length:,} characters, past the limit of {rules.max_length:,}"
    for name, text in parent.components.items() if rules.keep_placeholders else ():
        if lost := _slots(text) - _slots(child.components[name]):
            return f"it lost the placeholder {', '.join(sorted(lost))}"
        if added := _invented(text, child.components[name]):
            return f"it added the placeholder {', '.join(sorted(added))}, which its parent lacks"
    if not all(keeps_frame(t, child.components[name]) for name, t in parent.components.items()):
        return "it changed text outside the editable regions"
    for passage in rules.protect:
        if passage in parent.text and passage not in child.text:
            return f"it changed the protected passage {clip(passage, 80)!r}"
    if leaks and rules.refuse_leaks:
        return "it quotes training rows with their answers"
    return None


def quotes(text: str, row: Example) -> bool:
    """Return whether `text` holds the start of this row's input and the end of its answer."""
    quote, answer, folded = fold(row.input)[:_LONGEST_QUOTE], fold(row.answer or ""), fold(text)
    return len(quote) >= _SHORTEST_QUOTE and quote in folded and answer.rpartition(" ")[2] in folded


def is_leak(quoted: Sequence[Example]) -> bool:
    """Return whether quoting these train rows amounts to leaking the data into the prompt."""
    return len(quoted) >= _LEAK_ROWS or sum(len(row.input) for row in quoted) >= _LEAK_CHARACTERS


def _invented(parent: str, child: str) -> set[str]:
    """Return the child's new placeholders.

    Single braces are none in code, or after a LaTeX command, as in `\\boxed{answer}`.
    """
    known, slots = (_slots(_LATEX.sub("", text)) for text in (parent, child))
    return {slot for slot in slots - known if slot.startswith("{{") or not is_code(parent)}


def _slots(text: str) -> set[str]:
    """Return the placeholders as written, less spaces: to Jinja, `{name}` is not `{{ name }}`."""
    return {match[0].replace(" ", "") for match in PLACEHOLDER.finditer(text)}
