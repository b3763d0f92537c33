"""A second simulated world, of another kind than `evofleet.testing`'s.

The job is writing release notes by a style guide that no row reveals. There are no labels: a
checker gives partial credit, and complains of one fault a note. Gains interact. Half of the rules
work poorly until the rule that they build on is there, some pairs of rules spoil each other until
the prompt tells them apart, and every sentence takes a little attention from all the others.
"""

import json
import random
import re
from collections import Counter
from pathlib import Path

from evofleet.testing import Setting, World

NOTES = Setting(topics=16, train=80, val=80, test=0, target=0.75, guess=0.15, harm=0.3, slip=0.1)
SEED = "Write the release note that is asked for."

_SUBJECTS = 3  # of a note
_UNSUPPORTED, _CLASHING, _ATTENTION = 0.45, 0.5, 0.002
_DRAFT = re.compile(r"a note on ([\w, ]+)\.")
_TERM = re.compile(r"For (\w+), say (\w+)\.")
_APART = re.compile(r"Keep (\w+) apart from (\w+)\.")
_WRONG_TERM = re.compile(r"The house term for (\w+) is (\w+)\.")
_MIXED_UP = re.compile(r"It confuses (\w+) with (\w+)\.")
_HABITS = ("Prefer everyday words.", "Vary your terms.")


def check(output: str, row: dict) -> tuple[float, str]:
    """Return the share of the note's subjects that have their house term, and one complaint."""
    subjects = _DRAFT.search(row["input"])[1].split(", ")
    said = dict(re.findall(r"(\w+): (\w+)", output))
    wrong = [subject for subject in subjects if said.get(subject) != subject[::-1]]
    if not wrong:
        return 1, "It follows the style guide."
    subject, score = wrong[0], 1 - len(wrong) / len(subjects)
    if (term := said.get(subject, "it")) not in ("it", "thing"):
        return score, f"It confuses {subject} with {term[::-1]}."
    return score, f"The house term for {subject} is {subject[::-1]}."


class Notes(World):
    """Notes is the world of release notes, with the interface of `World`."""

    def __init__(self, setting: Setting = NOTES, seed: int = 0) -> None:
        super().__init__(setting, seed)
        names, rng = list(self._shares), random.Random(f"{seed}/notes")
        half = len(names) // 2
        self._base = dict(zip(rng.sample(names[half:], half), names, strict=False))
        paired = rng.sample(names, half)
        self._rival = dict(zip(paired, paired[::-1], strict=True))
        self.train, self.val, everything = (
            [self._draft(rng) for _ in range(size)] for size in (setting.train, setting.val, 3000)
        )
        self._mentions = Counter(
            subject for row in everything for subject in _DRAFT.search(row["input"])[1].split(", ")
        )

    def write(self, folder: Path) -> None:
        (folder / "seed.txt").write_text(SEED)
        for name, rows in (("train", self.train), ("val", self.val)):
            (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    def truth(self, prompt, turns=(), temperature=None) -> float:
        right = (n * self._chance(prompt, subject)[0] for subject, n in self._mentions.items())
        return sum(right) / self._mentions.total()

    def answer(self, prompt, question, turns=(), temperature=None) -> str:
        def term(subject: str) -> str:
            chance, otherwise = self._chance(prompt, subject)
            return subject[::-1] if self._rng.random() < chance else otherwise

        return " ".join(f"{s}: {term(s)}" for s in _DRAFT.search(question)[1].split(", "))

    def _draft(self, rng: random.Random) -> dict[str, str]:
        subjects: dict[str, None] = {}
        while len(subjects) < _SUBJECTS:
            subjects[rng.choices(list(self._shares), list(self._shares.values()))[0]] = None
        return {"input": f"Draft {rng.randrange(10**6)}: a note on {', '.join(subjects)}."}

    def _chance(self, prompt: str, subject: str) -> tuple[float, str]:
        """Return the chance of the right term for `subject`, and what is said in its place."""
        terms = dict(_TERM.findall(prompt))
        known = {name for name, term in terms.items() if term == name[::-1]}
        if subject not in known:
            return self.setting.guess * (subject not in terms), "it"
        chance = self.setting.follow * 0.9 ** sum(habit in prompt for habit in _HABITS)
        chance *= 1 - _ATTENTION * prompt.count(".")
        chance *= 1 if self._base.get(subject, subject) in known else _UNSUPPORTED
        rival = self._rival.get(subject)
        if rival in known and {subject, rival} not in map(set, _APART.findall(prompt)):
            return chance * _CLASHING, rival[::-1]
        return chance, "it"

    def _rewrite(self, request: str) -> str:
        rng, setting = self._rng, self.setting
        quoted = re.findall(rf"{re.escape(SEED)}((?: [A-Z][\w ,]+\.)*)", request) or [""]
        terms, apart = {}, set()
        for place, text in enumerate(quoted[: setting.parents]):
            kept = 0.7 if place else 0.98
            terms = {s: t for s, t in _TERM.findall(text) if rng.random() < kept} | terms
            apart |= {tuple(sorted(pair)) for pair in _APART.findall(text) if rng.random() < kept}
        lessons = [(True, s, t) for s, t in _WRONG_TERM.findall(request) if terms.get(s) != t]
        lessons += [(False, *sorted(pair)) for pair in _MIXED_UP.findall(request)]
        lessons = sorted(set(lessons))
        for is_term, first, second in rng.sample(lessons, min(setting.lessons, len(lessons))):
            if rng.random() >= 0.8:
                continue
            if is_term:
                terms[first] = "thing" if rng.random() < setting.slip else second
            else:
                apart.add((first, second))
        habits = {habit for habit in _HABITS if habit in quoted[0] and rng.random() < 0.6}
        habits |= {rng.choice(_HABITS)} if rng.random() < setting.harm else set()
        sentences = [f"For {subject}, say {term}." for subject, term in terms.items()]
        sentences += [f"Keep {first} apart from {second}." for first, second in sorted(apart)]
        rng.shuffle(sentences)
        return " ".join([SEED, *sentences, *sorted(habits)])
