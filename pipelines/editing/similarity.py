"""Whether a child is so like an earlier candidate that scoring it would show nothing new."""

import re
from collections.abc import Iterable

from evofleet.pipelines.editing.text_kind import is_code

_SENTENCE_START = re.compile(r"(?:^[^\w\n]{0,20}|[.!?:]\s{1,20})[^\W\d_](?![A-Z\d])", re.MULTILINE)
# Bullets, bold type, and the punctuation that ends a clause.
_DECORATION = re.compile(r"^[ \t]*[-*•] |(?<!\w)\*\*|\*\*(?!\w)|(?<=\w)[.,;:!](?!\S)", re.MULTILINE)
_TOKEN = re.compile(r"\w+|\S")
_FILLER = {"a", "an", "the", "please", "kindly", "just", "simply", "also", "then", "very"}
# Texts are compared only if their lengths differ by at most this share, and these characters.
_LENGTHS, _SLACK = 0.2, 20


def is_near_duplicate(child: str, parent: str, earlier: Iterable[str]) -> bool:
    """Return whether `child` repeats its parent or an earlier text, but for trifles.

    Code must have the same lines. Prose may also differ in layout, punctuation and filler words,
    unless those are all that it changed in its parent. Any other word may turn a rule around, and a
    wrong refusal loses a paid reflection, while the gate soon prunes a true duplicate.
    """
    slack = _SLACK + _LENGTHS * len(child)
    alike = [text for text in (parent, *earlier) if abs(len(text) - len(child)) <= slack]
    if _lines(child) in map(_lines, alike):
        return True
    own = _words(child)
    return not is_code(child) and own != _words(parent) and own in map(_words, alike)


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def _words(text: str) -> list[str]:
    plain = _DECORATION.sub(" ", _SENTENCE_START.sub(lambda start: start[0].lower(), text))
    return [word for word in _TOKEN.findall(plain) if word not in _FILLER]
