"""Compare the default metric with a set's own grader, on recorded replies.

Each file is one set, in JSONL. A line has a model's `reply`, the expected `answer`, whether the
set's own grader found the reply `right`, and any `choices`.
"""

import argparse
import asyncio
import json
from pathlib import Path
from statistics import fmean

from evofleet.pipelines.config.spec import GRADING, Scoring
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.scoring.metric_selection import pick_metric
from evofleet.pipelines.scoring.metrics import labels_of
from evofleet.workers.evaluation.builtin import grade_builtin


async def compare(path: Path, shown: int) -> str:
    """Return a set's row of the table, and then `shown` replies on which the graders differ."""
    with path.open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    answers = [row["answer"] for row in rows]
    metric = pick_metric(answers).metric
    labels = labels_of(answers) if metric == "label" else ()
    scoring = Scoring(kind="builtin", name=metric, labels=labels, grading=GRADING)
    scores, differing = [], []
    for row in rows:
        choices = row.get("choices", ())
        example = Example(id="", input="", answer=row["answer"], row="{}", choices=choices)
        scores.append((await grade_builtin(scoring, example, row["reply"]))[0])
        if scores[-1] != row["right"]:
            differing.append(f"  {scores[-1]:g} for {row['answer']!r}: {row['reply'][-200:]!r}")
    own, ours = fmean(row["right"] for row in rows), fmean(scores)
    cells = (path.stem, len(rows), metric, f"{own:.3f}", f"{ours:.3f}", f"{ours - own:+.3f}")
    return "\n".join([f"| {' | '.join(map(str, cells))} | {len(differing)} |", *differing[:shown]])


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--show", type=int, default=0, help="replies to print where they differ")
    args = parser.parse_args()
    print("| Set | Replies | Metric | Own grader | evofleet | Difference | Replies that differ |")
    print("|---" * 7 + "|")
    for path in args.files:
        print(await compare(path, args.show))


if __name__ == "__main__":
    asyncio.run(main())
