"""Extraction of the mathematics that a text gives as its answer."""

import re

from evofleet.pipelines.scoring.answer_extraction import sentences, statements
from evofleet.pipelines.scoring.number_extraction import final_number

_FORMULA = re.compile(
    r"(?<!\\)\$\$?([^$]{1,1000})\$|\\\((.{1,1000}?)\\\)|\\\[(.{1,1000}?)\\\]", re.DOTALL
)
_PROSE = re.compile(r"(?<![\\a-zA-Z{])(?!sqrt|sin|cos|tan|log|exp)[a-zA-Z]{3,}")
_BETWEEN_BOXES = re.compile(r"\}(?:[\s$,]|\\[()]|\\quad|\\text|[{}]|and|or)*")
_LAST_CHARACTERS = 4000


def final_expression(text: str) -> str:
    """Return the expression that `text` states as its answer, or else the one that it ends on."""
    if not (found := statements(text)):
        return _expression(text[-_LAST_CHARACTERS:], last=True)
    stated, *earlier = found
    if not stated.boxed:
        return _expression(stated.text, last=False)
    parts, start = [stated.text], stated.start
    for each in earlier:  # several roots may each have a box
        if not (each.boxed and _BETWEEN_BOXES.fullmatch(text, each.end, start)):
            break
        parts, start = [each.text, *parts], each.start
    return ", ".join(dict.fromkeys(parts))


def has_prose(text: str) -> bool:
    """Return whether `text` has a word that is neither a LaTeX command nor a function."""
    return bool(_PROSE.search(text))


def _expression(text: str, *, last: bool) -> str:
    """Return the mathematics in the first or the last sentence of `text` that has any."""
    # A displayed formula takes several lines of one sentence.
    parts = sentences(_FORMULA.sub(lambda formula: " ".join(formula[0].split()), text))
    for part in reversed(parts) if last else parts[:1]:
        formulas = ["".join(groups) for groups in _FORMULA.findall(part)]
        if formulas:
            listed = not has_prose(_FORMULA.sub("", part).replace("and", ""))
            return ", ".join(formulas) if listed else formulas[-1 if last else 0]
        said = re.split(r"\b(?:is|are|equals)\b", part)[-1 if last else 0]
        said = re.split(r",? (?:since|because|which)\b", said)[0].strip("*`:. ")
        if said and not has_prose(said):
            return said
        if (number := final_number(said)) is not None:
            return str(number)
    return text.strip()
