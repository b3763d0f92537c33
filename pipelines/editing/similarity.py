"""Whether a child is so like an earlier candidate that scoring it would show nothing new."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from evofleet.pipelines.editing.text_kind import is_code

_TOKEN = re.compile(r"\w+|[^\w\s.,;:!?'\"*’-]")  # noqa: RUF001
# One of these can turn a rule around, however long the text is.
_DECISIVE = re.compile(r".*\d.*|no|not|t|never|always|only|except|unless|\W")
_NEAR = 0.1  # of the distance from the parent
# Texts are compared only if their lengths differ by at most this share, and these characters.
_LENGTHS, _SLACK = 0.2, 20


def is_near_duplicate(child: str, parent: str, earlier: Iterable[str]) -> bool:
    """Return whether `child` repeats its parent or an earlier text, but for trifles.

    Code must have the same lines, as one character can matter. Prose may also differ in a few
    words, if that is little beside what it changed in its parent. So a small edit of a long text
    is no duplicate of another small edit.
    """
    slack = _SLACK + _LENGTHS * len(child)
    alike = [text for text in (parent, *earlier) if abs(len(text) - len(child)) <= slack]
    if _lines(child) in map(_lines, alike):
        return True
    if is_code(child):
        return False
    own = _words(child)
    change = _distance(own, _words(parent))
    return change > 0 and any(
        _distance(own, other) <= _NEAR * change and _decisive(own) == _decisive(other)
        for other in map(_words, alike)
    )


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def _words(text: str) -> list[str]:
    return _TOKEN.findall(text.casefold())


def _decisive(words: list[str]) -> list[str]:
    return list(filter(_DECISIVE.fullmatch, words))


def _distance(first: list[str], second: list[str]) -> int:
    """Count the pairs of neighbouring words that only one text has, so that order counts too."""
    a, b = (Counter(pairwise(["", *words])) for words in (first, second))
    return ((a - b) + (b - a)).total()
