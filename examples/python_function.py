"""Optimize a Python function against its tests. It runs a model's code, with your permissions.

python -m examples.python_function REFLECTION_MODEL
"""

import sys

import evofleet

SEED = "def seconds(duration):\n    return int(duration.rstrip('s'))"
TESTS = [
    ("45s", 45),
    ("0s", 0),
    ("2m", 120),
    ("1h", 3600),
    ("1h30m", 5400),
    ("2m5s", 125),
    ("3h2s", 10802),
    ("10m", 600),
]


def passes(code, test):
    (duration, wanted), names = test, {}
    exec(code, names)
    got = names["seconds"](duration)
    print(f"seconds({duration!r}) gave {got!r}, and must give {wanted}")
    return got == wanted


if __name__ == "__main__":
    result = evofleet.optimize(
        SEED,
        evaluator="examples.python_function:passes",
        isolate=True,
        memory_mb=512,
        metric_timeout=10,
        train=TESTS,
        val=TESTS,
        objective="A Python function that turns a duration such as 1h30m into seconds.",
        reflection_model=sys.argv[1],
        target=1,
        max_evals=200,
        concurrency=4,
    )
    print(f"{result.seed.val.score:.2f} -> {result.best.val.score:.2f}", result.best.text, sep="\n")
