"""Measure how often the gain's 95% interval holds the truth, over whole runs on a virtual clock.

    python -m benchmarks.coverage --runs 100
    python -m benchmarks.coverage --cases inherited long --gate parent

Each case is run with no true gain, where none should be shown in more than 1 run of 20, and with
children that truly differ from their parents. The interval should hold in 94 runs of 100 in both.
The models are simulated, and the run has no test rows unless the case says so.
"""

import argparse
import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from random import Random
from statistics import NormalDist, fmean
from typing import NamedTuple

from benchmarks import virtual

_PROMPT, _ROW = re.compile(r"Prompt (\d+)\."), re.compile(r"Row (\d+)\.")
_TRAIN, _STEP = 30, 0.05  # rows; the deviation of a child's skill from its parent's
_START, _NOISE = 0.6, 0.2


class Case(NamedTuple):
    """A kind of data, and of noise in its scores."""

    graded: bool = False  # continuous scores, and not 0 or 1
    inherited: float = 0  # the share of rows on which a child keeps its parent's luck
    copies: int = 1  # of each input
    outliers: float = 0  # the share of the scores that are -100
    samples: int = 0  # of a single problem
    val: int = 60
    test: int = 0
    evals: int = 1000


CASES = {
    "independent": Case(),
    "inherited": Case(inherited=0.7),
    "graded": Case(graded=True),
    "graded-inherited": Case(graded=True, inherited=0.9),
    "repeated": Case(inherited=0.7, copies=5, val=100),
    "outlier": Case(graded=True, inherited=0.7, outliers=0.002),
    "single": Case(graded=True, samples=5, evals=400),
    "single-pass-fail": Case(samples=10, evals=600),
    "test": Case(inherited=0.7, test=60, evals=700),
    "long": Case(inherited=0.8, evals=4000),
    "replay-sized": Case(inherited=0.7, val=200, evals=2700),
}


class World:
    """A World's prompts each have a true mean score, and their own luck on each row."""

    def __init__(self, case: Case, step: float, seed: int) -> None:
        self._case, self._step, self._rng = case, step, Random(f"{case}/{step}/{seed}")
        self.inputs = _TRAIN + (case.val + case.test) // case.copies
        self._skills = [_START]
        self._luck = [[self._rng.gauss() for _ in range(self.inputs)]]

    def truth(self, prompt: str) -> float:
        return self._skills[_number(prompt)] - _START

    def answer(self, request) -> virtual.Simulated:
        """Answer as both models, at about the replay's prices and latencies."""
        text = "\n".join(message["content"] for message in request.messages)
        if request.kind == "reflection":
            child = f"<prompt>\nPrompt {self._child(_number(text))}.\n</prompt>"
            return virtual.Simulated(child, 2000, 1250, self._rng.uniform(20, 40))
        luck = self._luck[_number(text)][int(_ROW.search(text)[1])]
        return virtual.Simulated(str(self._score(text, luck)), 300, 40, self._rng.uniform(1, 2))

    def evaluate(self, prompt: str) -> float:
        return self._score(prompt, self._rng.gauss())

    def _child(self, parent: int) -> int:
        rng, kept = self._rng, self._case.inherited
        self._skills.append(min(0.99, max(0.01, self._skills[parent] + rng.gauss(0, self._step))))
        self._luck.append([u if rng.random() < kept else rng.gauss() for u in self._luck[parent]])
        return len(self._skills) - 1

    def _score(self, prompt: str, luck: float) -> float:
        skill = self._skills[_number(prompt)]
        if self._rng.random() < self._case.outliers:
            return -100
        return skill + _NOISE * luck if self._case.graded else float(NormalDist().cdf(luck) < skill)


def _number(text: str) -> int:
    """Return the number of the first prompt in a text, which in a reflection is the parent."""
    return int(_PROMPT.search(text)[1])


def as_score(output: str, row: dict) -> float:
    return float(output)


def run(case: Case, step: float, gate: str | None, seed: int) -> tuple[bool, bool]:
    """Return whether one run's interval held its true gain, and whether it showed a gain."""
    world = World(case, step, seed)
    rows = [{"input": f"Row {row}."} for row in range(world.inputs)]
    held_out = rows[_TRAIN:]
    options = {
        "prompt": "Prompt 0.",
        "reflection_model": "openai/reflection",
        "reflection_price": (1.25, 10),
        "api_base": "http://127.0.0.1/v1",
        "max_evals": case.evals,
        "random_seed": seed,
        "gate": gate,
    }
    if case.samples:
        options |= {"evaluator": world.evaluate, "samples": case.samples}
    else:
        options |= {"task_model": "openai/task", "task_price": (0.4, 1.6), "metric": as_score}
        options |= {"train": rows[:_TRAIN], "test": held_out[: case.test] or None}
        options |= {"val": held_out[case.test :] * case.copies}
    result = virtual.run_with_models(options, world.answer, slots=32, pause=0.5).result
    truth, gain = world.truth(result.best.text), result.gain
    return gain.low - 1e-9 <= truth <= gain.high + 1e-9, gain.shown


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--runs", type=int, default=100, help="for each figure")
    parser.add_argument("--first-seed", type=int, default=101)
    parser.add_argument("--gate", help="the evaluation policy: the default one")
    parser.add_argument("--jobs", type=int, help="runs at once: one a core")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.runs)
    print("| Case | No true gain: held | Shown | True gains: held | Shown |\n" + "|---" * 5 + "|")
    with ProcessPoolExecutor(args.jobs) as pool:
        for name in args.cases:
            shares = []
            for step in (0, _STEP):
                runs = pool.map(partial(run, CASES[name], step, args.gate), seeds)
                shares += [f"{fmean(column):.0%}" for column in zip(*runs, strict=True)]
            print("|", " | ".join([name, *shares]), "|", flush=True)


if __name__ == "__main__":
    main()
