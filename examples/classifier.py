"""Optimize a prompt that routes the tickets of a CSV file. They are made up, and model-labelled.

python -m examples.classifier TASK_MODEL REFLECTION_MODEL
"""

import sys
from pathlib import Path

import evofleet

if __name__ == "__main__":
    task_model, reflection_model = sys.argv[1:]
    result = evofleet.optimize(
        "Name the queue for this support ticket.",
        train=Path(__file__).with_name("tickets.csv"),
        task_model=task_model,
        reflection_model=reflection_model,
        max_evals=300,
    )
    print(f"{result.seed.val.score:.2f} -> {result.best.val.score:.2f}", result.best.text, sep="\n")
