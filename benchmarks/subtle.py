"""A simulated world with the magnitudes of recorded GEPA runs, and continuous scores.

A child inherits its parent's score on about 83% of the rows, and truly differs from it by about
0.02. Half of the rows never change. Gains get harder as they add up, so the best gains about 0.05.
Prompts grow from 300 to 5,000 characters. Failures in a reflection request help a little on all
rows, and much on those very rows, which is no part of the truth. Few-shot examples do nothing.
"""

import re
from random import Random
from statistics import fmean
from typing import NamedTuple

from benchmarks.replay.table import TRAIN, VAL, padded

_KINDS = 1000  # of row. Rows are drawn from them, so a prompt's truth is its mean over them.
_MOVABLE = range(_KINDS // 2)  # the kinds whose score can change
_CHANGED = 170  # kinds that a child scores afresh
_SPREAD = 0.02  # the standard deviation of a child's lead over its parent
_BLIND, _TAUGHT = -0.004, 0.01  # its mean lead: with no failure shown, and what many add
_REGRESSION = 0.4  # the share of its parent's gain that a child loses, on average
_FIXED = 0.5  # the chance that it gets a failure right that its reflection was shown
_PASS = 0.9  # the score below which a row is a failure
_PROMPT, _ROW = re.compile(r"Version (\d+)\."), re.compile(r"Question (\d+)\.")
_WANTED = re.compile(r"Write (\d+) new prompts")


def check(output: str, row: dict) -> tuple[float, str]:
    """Return the share of the points that a reply says it covers, and feedback."""
    covered = re.search(r"covers (\d+) of 1000", output)
    score = int(covered[1]) / 1000 if covered else 0
    return score, "It is complete." if score >= _PASS else "It leaves out some points."


class _Version(NamedTuple):
    scores: list[float]  # by kind
    fitted: frozenset[int]  # rows that it gets right only because a reflection was shown them
    generation: int


class Subtle:
    """Subtle is the world of small gains, with the interface of the replay's `Table`."""

    def __init__(self, seed: int) -> None:
        self._rng = rng = Random(f"subtle/{seed}")
        self._kinds = [rng.randrange(_KINDS) for _ in range(TRAIN + VAL)]
        rows = [{"input": padded(f"Question {row}.", 200)} for row in range(TRAIN + VAL)]
        self.train, self.val = rows[:TRAIN], rows[TRAIN:]
        scores = [self._draw(0.5 if kind in _MOVABLE else 0.8) for kind in range(_KINDS)]
        self._versions = [_Version(scores, frozenset(), 0)]
        self.seed_prompt = padded("Version 0.", 300)

    def truth(self, prompt, turns=(), temperature=None) -> float:
        """Return the prompt's mean score on rows that no reflection has seen."""
        named = _PROMPT.search(prompt)
        return fmean(self._versions[int(named[1])].scores) if named else 0.0

    def answer(self, prompt, question, turns=(), temperature=None) -> str:
        """Return a reply that states its own score, for `check` to read."""
        named, row = _PROMPT.search(prompt), _ROW.search(question)
        if named is None or row is None:
            return "I do not know."
        score = self._score(self._versions[int(named[1])], int(row[1]))
        return f"It covers {round(1000 * score)} of 1000 points."

    def judge(self, request: str) -> str:
        """Return a diagnosis, which teaches nothing here."""
        return "It leaves out some points."

    def reflect(self, request: str) -> tuple[str, int]:
        """Return a reply with children of the first prompt quoted, and how many it holds."""
        named, wanted = _PROMPT.search(request), _WANTED.search(request)
        parent = self._versions[int(named[1]) if named else 0]
        shown = sorted(set(map(int, _ROW.findall(request))))
        failures = [row for row in shown if self._score(parent, row) < _PASS]
        form = "<prompt>\n{}\n</prompt>" if "<prompt>" in request else "```\n{}\n```"
        texts = [self._child(parent, failures) for _ in range(int(wanted[1]) if wanted else 1)]
        return "\n".join(map(form.format, texts)), len(texts)

    def _child(self, parent: _Version, failures: list[int]) -> str:
        rng, scores = self._rng, list(parent.scores)
        gain = fmean(scores) - fmean(self._versions[0].scores)
        taught = _TAUGHT * len(failures) / (len(failures) + 2)
        lead = rng.gauss(_BLIND + taught - _REGRESSION * gain, _SPREAD)
        changed = set(rng.sample(_MOVABLE, _CHANGED))
        mean = fmean(scores[kind] for kind in changed) + lead * _KINDS / _CHANGED
        for kind in sorted(changed):
            scores[kind] = self._draw(min(max(mean, 0.02), 0.98))
        fitted = {row for row in parent.fitted if self._kinds[row] not in changed}
        fitted |= {
            row for row in failures if self._kinds[row] in _MOVABLE and rng.random() < _FIXED
        }
        generation = parent.generation + 1
        self._versions.append(_Version(scores, frozenset(fitted), generation))
        length = (5500 - 5200 * 0.55**generation) * rng.uniform(0.85, 1.15)
        return padded(f"Version {len(self._versions) - 1}.", round(length))

    def _score(self, version: _Version, row: int) -> float:
        return 1.0 if row in version.fitted else version.scores[self._kinds[row]]

    def _draw(self, mean: float) -> float:
        """Draw a score with this mean. Most lie near 0 or 1, as graded answers do."""
        return round(self._rng.betavariate(mean, 1 - mean), 3)
