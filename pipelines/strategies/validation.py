"""The validators: the checks that a child passes before anything is spent on it."""

import re
from collections.abc import Sequence

from evofleet.pipelines.config.spec import Rules
from evofleet.pipelines.data import jinja
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.filling import HEADING, Syntax, pattern_of, variables
from evofleet.pipelines.editing.regions import keeps_frame
from evofleet.pipelines.editing.text_kind import is_code
from evofleet.pipelines.text import clip, fold

_LATEX = re.compile(r"\\[a-zA-Z]{2,20}(?:\{\w*\})+")
_JINJA = re.compile(r"\{%[^{}]{1,200}%\}|\{\{\s*\w+\s*[|\[][^{}]{1,200}\}\}")
_PADDING = re.compile(r"(?<=\{) +|(?<! ) +(?=\})")
_SHORTEST_QUOTE, _LONGEST_QUOTE = 16, 120  # characters of a row that identify it
_LEAK_ROWS, _LEAK_CHARACTERS = 3, 200  # either amount is quoting at length


def objection(child: Candidate, parent: Candidate, leaks: bool, rules: Rules) -> str | None:
    """Return why `child` breaks the run's rules, or None if it may be evaluated."""
    if child.length > rules.max_length:
        return f"it has {child.length:,} characters, past the limit of {rules.max_length:,}"
    for name, text in parent.components.items():
        syntax = parent.syntax if parent.template_of(name) else None
        if reason := _of_template(text, child.components[name], syntax, rules):
            return reason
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


def kept_variables(text: str, syntax: Syntax) -> frozenset[str]:
    """Return what a child of a Jinja template or an f-string must use, no more and no less."""
    return variables(text, syntax) | (jinja.fields(text) if syntax == "jinja" else set())


def _of_template(parent: str, child: str, syntax: Syntax | None, rules: Rules) -> str | None:
    """Return why a child's text is malformed, or how its variables differ from its parent's."""
    if syntax == "jinja" or syntax == "f-string":
        try:
            before, after = (kept_variables(text, syntax) for text in (parent, child))
        except jinja.BadTemplate as error:
            return f"it is no valid {syntax} template: {error}"
        noun, lost, added = "variable", set(before - after), set(after - before)
    else:
        lost = _slots(parent, pattern_of(syntax)) - _slots(child, pattern_of(syntax))
        noun, added = "placeholder", _invented(parent, child)
    if lost and rules.keep_placeholders:
        return f"it lost the {noun} {', '.join(sorted(lost))}"
    if added and rules.keep_placeholders:
        return f"it added the {noun} {', '.join(sorted(added))}, which its parent lacks"
    return None


def _invented(parent: str, child: str) -> set[str]:
    """Return the child's new placeholders, and any Jinja, which would be sent as written.

    Single braces are none in code, or after a LaTeX command, as in `\\boxed{answer}`.
    """
    known, slots = (
        _slots(_LATEX.sub("", text), HEADING) | _slots(text, _JINJA) for text in (parent, child)
    )
    return {slot for slot in slots - known if slot.startswith("{{") or not is_code(parent)}


def _slots(text: str, pattern: re.Pattern[str]) -> set[str]:
    """Return the placeholders as written, less spaces: to Jinja, `{name}` is not `{{ name }}`."""
    return {_PADDING.sub("", match[0]) for match in pattern.finditer(text)}
