"""A world made from a table of which of a real model's prompts got which rows right.

It measures how well dollars and time are spent on finding the better prompt. What a reflection
request shows makes no difference, and few-shot examples do nothing.
"""

import json
import lzma
import random
import re
from functools import cache
from pathlib import Path

TABLES = tuple(sorted((Path(__file__).parent / "tables").glob("*.json.xz")))
TRAIN, VAL = 100, 200
_FIRST_PROMPTS, _NEAREST = 10, 3
_PROMPT, _ROW = re.compile(r"Recorded prompt (\d+)\."), re.compile(r"Recorded row (\d+)\.")


class Table:
    """One recorded table as a world: rows, a seed, a task model and a reflection model.

    Rows are drawn with replacement from the recorded ones, so a prompt's truth is its mean there.
    """

    def __init__(self, file: Path, seed: int) -> None:
        recorded = json.loads(lzma.decompress(file.read_bytes()))
        self._prompts, lengths = recorded["prompts"], recorded["input_lengths"]
        self._rng = rng = random.Random(f"{file.name}/{seed}")
        self._drawn = [rng.randrange(len(lengths)) for _ in range(TRAIN + VAL)]
        rows = [
            {"input": padded(f"Recorded row {row}.", lengths[drawn]), "answer": _answer(row)}
            for row, drawn in enumerate(self._drawn)
        ]
        self.train, self.val = rows[:TRAIN], rows[TRAIN:]
        self._written = [rng.randrange(_FIRST_PROMPTS)]
        self.seed_prompt = self._text(self._written[0])

    def truth(self, prompt, turns=(), temperature=None) -> float:
        """Return the prompt's mean over all recorded rows."""
        named = _PROMPT.search(prompt)
        return self._mean(int(named[1])) if named else 0.0

    def best(self) -> float:
        """Return the truth of the table's best prompt."""
        return max(map(self._mean, range(len(self._prompts))))

    def answer(self, prompt, question, turns=(), temperature=None) -> str:
        """Return the right answer if the recorded prompt got this row right, or a wrong one."""
        named, row = _PROMPT.search(prompt), _ROW.search(question)
        if named is None or row is None:
            return "I do not know."
        outcome = self._prompts[int(named[1])]["outcomes"][self._drawn[int(row[1])]]
        return f"### {_answer(int(row[1]) + (outcome == '0'))}"

    def judge(self, request: str) -> str:
        """Return a diagnosis, which teaches nothing here."""
        return "The reply gives the wrong answer."

    def reflect(self, request: str) -> tuple[str, int]:
        """Reply with one new prompt, close in wording to the first quoted. Scores play no part."""
        named = _PROMPT.search(request)
        nearest = self._prompts[int(named[1]) if named else self._written[0]]["nearest"]
        unwritten = [index for index in nearest if index not in self._written]
        self._written.append(self._rng.choice((unwritten or nearest)[:_NEAREST]))
        text = self._text(self._written[-1])
        return f"<prompt>\n{text}\n</prompt>" if "<prompt>" in request else f"```\n{text}\n```", 1

    def _mean(self, index: int) -> float:
        outcomes = self._prompts[index]["outcomes"]
        return outcomes.count("1") / len(outcomes)

    def _text(self, index: int) -> str:
        return padded(f"Recorded prompt {index}.", self._prompts[index]["length"])


def _answer(row: int) -> str:
    return str(101 + row % 4)


def padded(opening: str, length: int) -> str:
    """Return `opening` with made-up words up to `length`, so that it costs what real text did."""
    (rng, words), count = _words_after(opening), max(0, (length - len(opening)) // 7)
    while len(words) < count:
        words.append("".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(3)))
    return " ".join([opening, *words[:count]])


@cache
def _words_after(opening: str) -> tuple[random.Random, list[str]]:
    """Keep each opening's words between runs, as drawing them would be half of GEPA's CPU time."""
    return random.Random(opening), []
