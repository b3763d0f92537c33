"""Optimize `banking12` for macro-F1 with one rare class, and check the figure by scikit-learn.

python -m benchmarks.real_tasks.imbalanced --data FOLDER --reflection MODEL --out FOLDER
"""

import argparse
from pathlib import Path

import evofleet
from benchmarks.real_tasks import banking
from benchmarks.real_tasks.reflection import PATIENCE, Messages, Reflection, model_of
from benchmarks.real_tasks.task import Row

_SHARE = 0.04


def cut(rows: list[Row], rare: str) -> list[Row]:
    """Return the rows with only as many of the `rare` class as make it 4% of them."""
    others = [row for row in rows if row["label"] != rare]
    kept = round(len(others) * _SHARE / (1 - _SHARE))
    return others + [row for row in rows if row["label"] == rare][:kept]


def main() -> None:
    from sklearn.metrics import f1_score

    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--data", "--out"):
        parser.add_argument(name, required=True, type=Path, metavar="FOLDER")
    parser.add_argument("--reflection", required=True, metavar="MODEL")
    parser.add_argument("--rare", default="beneficiary_not_allowed", metavar="LABEL")
    parser.add_argument("--rounds", type=int, default=2, help="of four replies each")
    args = parser.parse_args()
    task = banking.load(args.data)
    rows = {split: cut(listed, args.rare) for split, listed in task.rows.items()}
    labels = sorted({row["label"] for row in rows["train"]})

    def classify(messages: Messages) -> str:
        try:
            described = banking.descriptions_of(messages[0]["content"], labels)
        except ValueError:
            return "The descriptions are not valid."
        message = banking.minilm(messages[-1]["content"])
        return max(labels, key=lambda label: banking.minilm(described[label]) @ message)

    args.out.mkdir(parents=True)
    result = evofleet.optimize(
        task.seed,
        **rows,
        metric="macro_f1",
        task_model=classify,
        reflection_model=Reflection(model_of(args.reflection), 4 * args.rounds, args.out),
        strategies=["reflection"],
        background=task.background,
        max_rounds=args.rounds,
        timeout=PATIENCE,
    )
    expected = [row["label"] for row in rows["test"]]
    for name, prompt in (("seed", result.seed), ("best", result.best)):
        predicted = [classify(prompt.messages(row["text"])) for row in rows["test"]]
        theirs = f1_score(expected, predicted, average="macro")
        (rare,) = (each for each in prompt.classes.figures if each.label == args.rare)
        print(f"{name}: evofleet {prompt.test.score:.12f}, scikit-learn {theirs:.12f}; {rare}")
    print(result.gain, result.spend, *result.warnings, sep="\n")


if __name__ == "__main__":
    main()
