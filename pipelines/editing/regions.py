"""The regions that a text marks as editable, with the markers of OpenEvolve.

A marker is the first word of its line, in any kind of comment. A text without paired markers is
editable whole.
"""

import re
from itertools import chain

START, END = "EVOLVE-BLOCK-START", "EVOLVE-BLOCK-END"
_MARKER = re.compile(
    rf"^[^\w\n]*(?:(?i:rem) +)?({START}|{END})\b(?!.*EVOLVE-BLOCK).*$", re.MULTILINE
)


class MissingRegions(ValueError):
    """A new text lacks some of the regions that it must have."""


def has_unpaired_markers(text: str) -> bool:
    found = _MARKER.findall(text)
    return found != [START, END] * (len(found) // 2)


def spans(text: str) -> list[tuple[int, int]]:
    """Return where each region starts and ends. It holds the whole lines between two markers."""
    markers = [] if has_unpaired_markers(text) else list(_MARKER.finditer(text))
    pairs = zip(markers[::2], markers[1::2], strict=True)
    return [(start.end() + 1, end.start()) for start, end in pairs]


def contents(text: str) -> list[str]:
    """Return the text of each region."""
    return [text[start:end] for start, end in spans(text)]


def keeps_frame(parent: str, child: str) -> bool:
    """Return whether `child` differs from `parent` only where that is editable."""
    return not spans(parent) or _frame(parent.strip()) == _frame(child.strip())


def filled(parent: str, written: str) -> str:
    """Return `parent` with its regions as `written` has them.

    That may be the whole text, the regions with their markers, or the only region without them.
    Whatever it has outside the regions is dropped.
    """
    if not spans(parent):
        return written
    frame, new = _frame(parent), contents(written)
    if len(frame) == 2 and not _MARKER.search(written):
        before, after = (_MARKER.sub("", part).strip() for part in frame)
        opening, closing = before and f"{before}\n", after and f"\n{after}"
        if written.startswith(opening) and written.endswith(closing):
            written = written.removeprefix(opening).removesuffix(closing)
        new = [written.strip("\n") + "\n"]
    if len(new) != len(frame) - 1:
        raise MissingRegions(
            f"it marks {len(new)} editable regions, and must mark {len(frame) - 1}"
        )
    return "".join(chain.from_iterable(zip(frame, [*new, ""], strict=True)))


def _frame(text: str) -> list[str]:
    """Return the parts around the regions, markers included."""
    bounds = [0, *chain.from_iterable(spans(text)), len(text)]
    return [text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
