"""The close of a request: what a child must keep, and the form of the reply."""

from collections.abc import Iterator

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.filling import pattern_of
from evofleet.pipelines.editing import regions
from evofleet.pipelines.editing.search_replace import CLOSING, DIVIDER, OPENING
from evofleet.pipelines.strategies.protocol import FullBrief
from evofleet.pipelines.strategies.requests.task import noun
from evofleet.pipelines.strategies.validation import kept_variables
from evofleet.pipelines.text import quoted

_LONG_TEXT = 2000  # editable characters, which take about 9 s to write
_SUMMARY = "First say what you change, in one short line between <summary> and </summary>."
_SYNTAXES = {
    "jinja": "The prompt is a Jinja template, and must still render. Close every block, and put "
    "a literal {{, {% or {# between {% raw %} and {% endraw %}.",
    "f-string": "The prompt is a Python format string, and must still render. A variable is "
    '{name}. Double every other brace, as in {{"key": 1}}.',
}
_EDITS = f"""\
Then give the change as edits, as many as it needs, each in this form:

{OPENING}
a passage of the current {{noun}}, copied exactly
{DIVIDER}
what replaces it
{CLOSING}

Each passage must occur only once. Keep it as short as that allows: a few words will do, and it \
need not be a whole line. An empty one adds to the end."""


def rules(brief: FullBrief) -> Iterator[str]:
    """Yield what the validators will ask of a child."""
    parent, given = brief.parent, brief.spec.rules
    for passage in given.protect:
        if passage in parent.text:
            yield f"Keep this passage word for word:\n{quoted('keep', passage)}"
    if parent.syntax in _SYNTAXES:
        yield _SYNTAXES[parent.syntax]
    if given.keep_placeholders:
        yield _keeping(parent)
    if regions.spans(parent.text):
        yield (
            f"Only the lines between {regions.START} and {regions.END} may change. Anything else "
            "that you write is dropped, so put all that they need, such as imports, between them."
        )
    beside = parent.length - len(parent.text) + sum(map(len, brief.others.values()))
    yield f"Stay under {given.max_length - beside:,} characters."


def _keeping(parent: Candidate) -> str:
    """Say which variables or placeholders a child must have."""
    text, syntax = parent.text, parent.syntax
    if syntax and syntax in _SYNTAXES:
        if names := sorted(kept_variables(text, syntax)):
            return f"Use each of these variables, and no other: {', '.join(names)}"
    elif slots := sorted({match[0] for match in pattern_of(syntax).finditer(text)}):
        return f"Keep these placeholders exactly as they are, and add none: {' '.join(slots)}"
    return "Add no template placeholder, since nothing would fill it."


def form(brief: FullBrief, *, whole: bool) -> str:
    """Return how to answer: with edits for a long text, unless a `whole` new one is wanted."""
    name, marked = noun(brief), regions.contents(brief.parent.text)
    if len(marked) > 1:
        rewrite = "every editable region, each with its two marker lines and nothing else"
    elif marked:
        rewrite = "the new lines of the editable region, and nothing else"
    else:
        rewrite = f"the whole new {name}, ready to use"
    rewrite += ", between <prompt> and </prompt>"
    several = f"Write {brief.wanted} new prompts that differ in substance. For each one:\n\n"
    opening = _SUMMARY if brief.wanted == 1 else several + _SUMMARY
    if whole or sum(map(len, marked or [brief.parent.text])) < _LONG_TEXT:
        return f"{opening} Then give {rewrite}."
    apart = "" if brief.wanted == 1 else " Put each one's edits between <prompt> and </prompt>."
    return (
        f"{opening} {_EDITS.format(noun=name)}{apart} "
        f"Only if most of it changes, give instead {rewrite}."
    )
