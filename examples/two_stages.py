"""Optimize two prompts together: one summarizes a ticket, and the other routes the summary.

python -m examples.two_stages TASK_MODEL REFLECTION_MODEL
"""

import csv
import sys
from pathlib import Path

import evofleet


async def routes_it(prompts, row, lm):
    async def ask(stage, text):
        system = {"role": "system", "content": prompts[stage]}
        return await lm.acall([system, {"role": "user", "content": text}])

    summary = await ask("summarize", row["text"])
    queue = await ask("route", summary)
    # What stands under a component's name is shown only when that component is rewritten.
    info = {"queue": queue, "summarize": f"It wrote: {summary}", "route": f"It read: {summary}"}
    return queue.strip().lower() == row["label"], info


if __name__ == "__main__":
    task_model, reflection_model = sys.argv[1:]
    tickets = csv.DictReader(Path(__file__).with_name("tickets.csv").read_text().splitlines())
    result = evofleet.optimize(
        {"summarize": "Sum up the ticket in a few words.", "route": "Name the queue."},
        evaluator="examples.two_stages:routes_it",
        train=list(tickets),
        task_model=task_model,
        reflection_model=reflection_model,
        merge_every=2,
        target=1,
        max_evals=300,
        concurrency=8,
    )
    print(f"{result.seed.val.score:.2f} -> {result.best.val.score:.2f}", result.best.text, sep="\n")
