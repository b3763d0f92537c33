"""The quality-diversity grid: which kind of prompt a candidate is, by its surface."""

import re
from bisect import bisect_right
from typing import Literal

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.records import Record

Length = Literal["short", "medium", "long", "very long"]
Bullets = Literal["none", "few", "many"]

_LENGTHS: tuple[Length, ...] = ("short", "medium", "long", "very long")
_BULLETS: tuple[Bullets, ...] = ("none", "few", "many")
_LENGTH_STEPS, _BULLET_STEPS = (250, 1000, 4000), (1, 6)

_BULLET = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)])[ \t]", re.MULTILINE)
_REASONING = re.compile(r"step[ -]by[ -]step|\b(?:think|reason(?:ing)?)\b", re.IGNORECASE)
_FORMAT = re.compile(
    r"\b(?:format|json|(?:reply|answer|respond) (?:only|with|as|in))\b|<answer>", re.IGNORECASE
)
_FEW_SHOT = re.compile(r"^[ \t#*]*examples?(?: \d+)?\b[:*]*(?:[ \t]*$|(?<=:))", re.I | re.MULTILINE)


class Cell(Record):
    """A kind of prompt."""

    length: Length
    bullets: Bullets
    reasoning: bool
    format: bool
    few_shot: bool


def cell_of(candidate: Candidate) -> Cell:
    text = candidate.text
    return Cell(
        length=_LENGTHS[bisect_right(_LENGTH_STEPS, candidate.length)],
        bullets=_BULLETS[bisect_right(_BULLET_STEPS, len(_BULLET.findall(text)))],
        reasoning=bool(_REASONING.search(text)),
        format=bool(_FORMAT.search(text)),
        few_shot=bool(candidate.examples or _FEW_SHOT.search(text)),
    )
