"""Extraction of the label that a reply gives as its answer."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from evofleet.pipelines.scoring.answer_extraction import (
    HEDGE,
    after_thinking,
    answer_of,
    bare,
    conclusions,
    sentences,
    statements,
    without_reason,
)
from evofleet.pipelines.scoring.phrases import finder
from evofleet.pipelines.text import fold, tidy

_NEGATION = re.compile(
    r"(?:\bnot|n't|\bneither|\bnor|\brather than|\binstead of|\bnon)[ -](?:an? |be )?[*\"'`]*\Z",
    re.IGNORECASE,
)
_WORD_FOLLOWS = re.compile(r" (?!(?:or|and|because|since|as)\b)\w")
_ORDINARY_WORDS = ("a", "no", "No", "I")  # before another word, these are not labels
_HEDGE = re.compile(HEDGE)
_VERDICT_END = re.compile(r"[,:;!(]| - ")
_CONCLUDES = re.compile(
    r"\W*(?:so|therefore|thus|hence|overall|in conclusion|(?:it|this(?: \w+)?) is)\b", re.IGNORECASE
)
_BOLD = re.compile(r"\*\*([^*\n]{1,80})\*\*(?!:)")


def labels_of(answers: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct labels among `answers`, sorted."""
    return tuple(sorted({fold(name): name for name in map(_label_in, answers)}.values()))


def expected_label(answer: str, labels: tuple[str, ...]) -> str:
    """Return the label of an expected answer, spelled as in `labels` if it is among them."""
    name = _label_in(answer)
    return _spellings(labels).get(fold(name), name)


def predicted_label(reply: str, labels: tuple[str, ...]) -> str | None:
    """Return the one label that a whole reply states, spelled as in `labels`, or None.

    Where it states no answer, that is a label that opens it or has a line of its own, else the only
    one that it names, sets in bold or concludes with. So listing all of them earns nothing.
    """
    spellings = _spellings(labels)
    text = after_thinking(reply) if "<answer>" in "".join(labels) else answer_of(reply)
    if alone := spellings.get(fold(_label_in(text))):
        return alone
    for stated in statements(text, of_labels=True):
        if named := _stated(stated.clause, spellings):
            return named.pop() if len(named) == 1 else None
    for line in conclusions(text):
        if alone := spellings.get(fold(line)):
            return alone
    parts = sentences(text)
    verdict = _VERDICT_END.split(without_reason(parts[0]), maxsplit=1)[0]
    opening = spellings.get(fold(bare(verdict)))
    is_list = any(spellings.get(fold(bare(part))) not in (None, opening) for part in parts[1:2])
    if opening and not is_list and len(_stated(parts[0], spellings)) == 1:
        return opening
    verdicts = (without_reason(part) for part in (parts[-1], parts[0]) if _CONCLUDES.match(part))
    for part in (text, " | ".join(_BOLD.findall(text)), *verdicts):
        if len(named := {name for name, _ in _mentions(tidy(part), spellings)}) == 1:
            return named.pop()
    return None


def _stated(clause: str, spellings: Mapping[str, str]) -> set[str]:
    """Return the first label in a clause, with any that it offers as an alternative."""
    if alone := spellings.get(fold(bare(clause))):
        return {alone}
    clause = tidy(clause)
    match _mentions(clause, spellings)[:2]:
        case [(one, first), (other, second)] if _HEDGE.fullmatch(
            clause, first.end(), second.start()
        ):
            return {one, other}
        case mentions:
            return {name for name, _ in mentions[:1]}


def _mentions(text: str, spellings: Mapping[str, str]) -> list[tuple[str, re.Match[str]]]:
    """Return each label that `text` names and does not deny, with its place."""
    return [
        (name, match)
        for match in finder(tuple(spellings)).finditer(text)
        if (name := spellings.get(fold(match[0])))
        and not _NEGATION.search(text, max(0, match.start() - 20), match.start())
        and not (match[0] in _ORDINARY_WORDS and _WORD_FOLLOWS.match(text, match.end()))
    ]


@lru_cache(maxsize=256)
def _spellings(labels: tuple[str, ...]) -> dict[str, str]:
    """Map each way to write a label to that label. `card_arrival` may be written with a space."""
    spaced = {fold(name.replace("_", " ")): name for name in labels if "_" in name.strip("_")}
    lowered = {name.lower(): name for name in labels}  # a search does not find ß by its fold, ss
    return spaced | lowered | {fold(name): name for name in labels}


def _label_in(answer: str) -> str:
    """Return a label without any full stop after it, which does not make another label."""
    return tidy(answer).removesuffix(".").strip() or tidy(answer)
