"""Extraction of the option that a reply picks in a multiple-choice question."""

import re
from string import ascii_uppercase

from evofleet.pipelines.scoring.answer_extraction import (
    HEDGE,
    bare,
    conclusions,
    sentences,
    statements,
    without_reason,
)
from evofleet.pipelines.scoring.label_extraction import labels_of, predicted_label
from evofleet.pipelines.text import fold, tidy

_ALONE = re.compile(r"\W*([A-Za-z])\W*")
_OPENING = r"(?i:(?:option|choice|letter)\b)?[\s:*$(\[{\"'`]{0,8}"
# Before most words, "A" is an article and "I" a pronoun.
_LETTER = r"(?![AI] (?!or\b|and\b|is\b|as\b)[a-z])([A-Z](?![\w'\u2019]|[-.]\w)|[a-z](?=[)\]]))"
_LEADING = re.compile(rf"[\s*$(\[]{{0,4}}{_OPENING}{_LETTER}(?:{HEDGE}{_OPENING}{_LETTER})?")
_MARKED = re.compile(
    r"(?<!\w)\(([A-Z])\)|(?<!\S)([A-Z])\)|\*\*([A-Z])(?:[.:]|\*\*)|^([A-Z])[.:] ", re.MULTILINE
)
_ITEM = re.compile(r"^[-*( ]{0,4}([A-Z])[.:)]\** (?!is |or |and )", re.MULTILINE)
_MENTIONED = re.compile(rf"(?i:\b(?:choice|option)(?: is)?) {_OPENING}{_LETTER}")
_PREFERS = re.compile(
    r"(?:\bI(?:['\u2019](?:d|ll)| would| will)? (?:think|believe|guess|say|choose|pick|select"
    r"|go with)(?: it(?: is|['\u2019]s))?"
    r"|\b(?i:good|best|right|correct|my) (?:choice|option|pick|guess)(?: here)? (?:is|would be))"
    r" [*(]{0,3}([A-Z])[*)]{0,3}(?: is (?:right|correct|best))?[.!]?$"
)
_VERDICT = r"is (?:(right|correct)|wrong|incorrect|not right|not correct)(?=[.,;!]|$| because)"
_JUDGED = re.compile(rf"(?<!\S)\(?([A-Z])[.:)] [^.,;\n]{{1,80}}? {_VERDICT}", re.MULTILINE)
_REJECTS = re.compile(r"\b(?:not|wrong|incorrect|false|fails)\b|n't")


def choice_in(text: str, choices: tuple[str, ...] = ()) -> str | None:
    """Return the letter that `text` picks, by itself or by the text of one of `choices`.

    That is the one that it states as the answer, else one that stands alone or opens it, else the
    only one that it marks, in all or in its last sentence. It is None if it settles on none.
    """
    text = "\n".join(map(tidy, text.splitlines()))
    if alone := _alone(text, choices):
        return alone
    for stated in statements(text):
        if picked := _stated(stated.clause, choices):
            return picked.pop() if len(picked) == 1 else None
    for line in conclusions(text):
        if alone := _alone(line, choices):
            return alone
    if judged := _judged_right(text, choices):
        return judged
    listed = list(_ITEM.finditer(text))
    if len(listed) == 1 and listed[0].start() == 0:
        return listed[0][1]
    parts = sentences(text)
    last = "" if _REJECTS.search(parts[-1]) or _MARKED.match(parts[-1]) else parts[-1]
    for part in (text, without_reason(last)):
        if len(marked := _marked(part)) == 1:
            return marked.pop()
    return None if _marked(text) else _preferred(parts) or _by_text(text, choices)


def _judged_right(text: str, choices: tuple[str, ...]) -> str | None:
    """Return the one option that `text` calls right, where it calls others wrong."""
    if any(re.search(_VERDICT, option) for option in choices):  # it may only quote them
        return None
    verdicts = _JUDGED.findall(text)
    right = {letter for letter, is_right in verdicts if is_right}
    wrong = {letter for letter, is_right in verdicts if not is_right}
    return right.pop() if len(right) == 1 and wrong and not right & wrong else None


def _preferred(parts: list[str]) -> str | None:
    """Return the one letter that these sentences end on with words such as "I think"."""
    clauses = (each for each in map(without_reason, parts) if not _REJECTS.search(each))
    letters = {found[1] for found in map(_PREFERS.search, clauses) if found}
    return letters.pop() if len(letters) == 1 else None


def _alone(text: str, choices: tuple[str, ...]) -> str | None:
    """Return the letter that `text` is, or whose option it is word for word."""
    text, letters = bare(text), ascii_uppercase[: len(choices) or None]
    if (alone := _ALONE.fullmatch(text)) and alone[1].upper() in letters:
        return alone[1].upper()
    options = list(zip(letters, map(bare, choices), strict=False))
    same = [letter for letter, option in options if option == text]  # Bb and BB may both be there
    same = same or [letter for letter, option in options if fold(option) == fold(text)]
    return same[0] if same else None


def _stated(clause: str, choices: tuple[str, ...]) -> set[str]:
    """Return the letters that a stated answer picks."""
    if alone := _alone(clause, choices):
        return {alone}
    if leading := _LEADING.match(bare(clause)):
        return {letter.upper() for letter in leading.groups() if letter}
    return _marked(clause) or set(_by_text(clause, choices) or "")


def _marked(text: str) -> set[str]:
    marked = {"".join(groups) for groups in _MARKED.findall(text)}
    return marked or {letter.upper() for letter in _MENTIONED.findall(text)}


def _by_text(text: str, choices: tuple[str, ...]) -> str | None:
    """Return the letter of the one option that `text` names."""
    named = predicted_label(text, labels_of(choices)) if choices else None
    letters = (
        letter
        for letter, option in zip(ascii_uppercase, choices, strict=False)
        if (named,) == labels_of([option])
    )
    return next(letters, None)
