"""Edits as search-and-replace blocks, which take far fewer tokens than a long text does."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from evofleet.pipelines.editing import regions
from evofleet.pipelines.text import clip

OPENING, DIVIDER, CLOSING = "<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE"
ANY_OPENING, ANY_CLOSING = re.compile(r"<{5,9} ?SEARCH"), re.compile(r">{5,9} ?REPLACE")
_MARKER = re.compile(
    rf"^[ \t]*(?:(?P<opening>{ANY_OPENING.pattern})|(?P<closing>{ANY_CLOSING.pattern}))[ \t\r]*$",
    re.MULTILINE,
)
_DIVIDER = re.compile(r"^[ \t]*={5,9}[ \t\r]*$", re.MULTILINE)
_LAST_DIVIDER = re.compile(r"(?:\A|\r?\n)={7}\Z")
_QUOTED = 200  # characters of a search that an error repeats


class EditFailed(ValueError):
    """An edit does not apply. The message says why, to the model that wrote it."""


class Block(NamedTuple):
    """One edit, as the text between its opening and closing lines, and its place in the reply."""

    body: str
    start: int
    end: int


def blocks_in(reply: str) -> list[Block]:
    """Return a reply's edits. Raise `EditFailed` if one is left open, as the rest may need it."""
    markers = list(_MARKER.finditer(reply))
    if [marker.lastgroup for marker in markers] != ["opening", "closing"] * (
        len(markers) // 2 or 1
    ):
        raise EditFailed(f"each line {OPENING} needs a line {CLOSING} before the next")
    return [
        Block(reply[opening.end() : closing.start()], opening.start(), closing.end())
        for opening, closing in zip(markers[::2], markers[1::2], strict=True)
    ]


def edited(text: str, blocks: Sequence[Block]) -> str:
    """Apply the edits in order. Raise `EditFailed` unless all of them apply."""
    for number, block in enumerate(blocks, 1):
        search, replacement = _sides(text, block.body, number)
        start, end = _place(text, search, number)
        if not search.strip():
            replacement = f"{replacement}\n" if text[:start].endswith("\n") else f"\n{replacement}"
        elif text[start:end] != search:  # found without the space around it
            replacement = _reindented(replacement.strip(), search.strip(), text[start:end])
        if (
            not replacement
            and text[start - 1 : start] in ("", "\n")
            and text[end:].startswith("\n")
        ):
            end += 1  # whole lines were deleted
        changed = text[:start] + replacement + text[end:]
        if not regions.keeps_frame(text, changed):
            raise EditFailed(f"edit {number} changes text outside the editable regions")
        text = changed
    return text


def _sides(text: str, body: str, number: int) -> tuple[str, str]:
    """Split an edit into its search and its replacement.

    A heading's underline looks like the divider, so the longest search that `text` has is taken.
    """
    dividers = _DIVIDER.finditer(body.replace("\r", " "))
    if (divider := next(dividers, None)) is None:
        raise EditFailed(f"edit {number} has no line {DIVIDER}")
    for later in dividers:
        if body[1 : later.start() - 1] not in text:
            break
        divider = later
    search, replacement = body[1 : max(1, divider.start() - 1)], body[divider.end() + 1 : -1]
    # Some models close an edit with a second divider.
    return search.removesuffix("\r"), _LAST_DIVIDER.sub("", replacement.removesuffix("\r"))


def _place(text: str, search: str, number: int) -> tuple[int, int]:
    """Return the one place of `search`, or the end of what is editable for an empty one.

    Models often get white space wrong, so it is ignored where the exact text is not found. A part
    of a word counts only where nothing else does.
    """
    editable = regions.spans(text) or [(0, len(text))]
    if not search.strip():
        return editable[-1][1], editable[-1][1]
    exact, loose = re.escape(search), r"\s+".join(map(re.escape, search.split()))
    edge = r"(?:(?<!\w)|(?!\w))"
    patterns = (edge + exact + edge, edge + loose + edge, exact, loose)
    found = ([match.span() for match in re.finditer(pattern, text)] for pattern in patterns)
    places = next(filter(None, found), [])
    inside = [(a, b) for a, b in places if any(start <= a and b <= end for start, end in editable)]
    places = inside or places
    whole_lines = [(a, b) for a, b in places if {text[a - 1 : a], text[b : b + 1]} <= {"", "\n"}]
    places = whole_lines or places
    if len(places) != 1:
        problem = f"occurs {len(places)} times" if places else "does not occur"
        raise EditFailed(f"the text that edit {number} searches for {problem}: {_quoted(search)}")
    return places[0]


def _reindented(replacement: str, search: str, found: str) -> str:
    """Indent a replacement's later lines by as much as the search's last one was off."""
    if "\n" not in search or "\n" not in found:
        return replacement
    given, real = (_indentation(text.rpartition("\n")[2]) for text in (search, found))
    if real.endswith(given):
        given, real = "", real.removesuffix(given)
    elif given.endswith(real):
        given, real = given.removesuffix(real), ""
    return re.sub(rf"\n{given}(?=.)", f"\n{real}", replacement)


def _indentation(line: str) -> str:
    return line.removesuffix(line.lstrip())


def _quoted(search: str) -> str:
    return repr(clip(search, _QUOTED))
