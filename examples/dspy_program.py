"""Optimize a DSPy program with two predictors. It needs the extra `dspy`.

TASK_MODEL=... python -m examples.dspy_program REFLECTION_MODEL

On a fleet, the workers need TASK_MODEL too.
"""

import csv
import os
import sys
from pathlib import Path

import dspy

from evofleet.dspy import Optimizer


class Router(dspy.Module):
    def __init__(self):
        self.summarize = dspy.Predict("text -> summary")
        self.route = dspy.Predict("summary -> label")
        self.set_lm(dspy.LM(os.environ["TASK_MODEL"], model_type="chat", cache=False))

    def forward(self, text):
        return self.route(summary=self.summarize(text=text).summary)


def is_right(gold, pred, trace=None, pred_name=None, pred_trace=None):
    advice = "The summary must keep what decides it." if pred_name == "summarize" else ""
    feedback = f"The label is {gold.label}. {advice}"
    return dspy.Prediction(score=pred.label.strip().lower() == gold.label, feedback=feedback)


if __name__ == "__main__":
    tickets = csv.DictReader(Path(__file__).with_name("tickets.csv").read_text().splitlines())
    optimizer = Optimizer(
        metric="examples.dspy_program:is_right",
        reflection_model=sys.argv[1],
        target=1,
        max_evals=300,
        concurrency=8,
    )
    trainset = [dspy.Example(row).with_inputs("text") for row in tickets]
    router = optimizer.compile("examples.dspy_program:Router", trainset=trainset)
    seed, best = optimizer.result.seed, optimizer.result.best
    print(
        f"{seed.val.score:.2f} -> {best.val.score:.2f}",
        router.route.signature.instructions,
        sep="\n",
    )
