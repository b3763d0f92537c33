"""Run evofleet as an entrant, on its default settings plus the target and the provider's slots."""

import argparse
import json
import os
import time
from pathlib import Path

import evofleet

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--preset")
result = evofleet.optimize(
    Path("seed.txt").read_text(),
    train="train.jsonl",
    val="val.jsonl",
    metric=os.environ["ARENA_METRIC"] or None,
    task_model="openai/task",
    reflection_model="openai/reflection",
    target=float(os.environ["ARENA_TARGET"]),
    concurrency=int(os.environ["ARENA_SLOTS"]),
    max_seconds=float(os.environ["ARENA_SECONDS"]),
    random_seed=int(os.environ["ARENA_SEED"]),
    preset=parser.parse_args().preset,
    on_event=(events := []).append,
)
arrivals = [e for e in events if e.kind in ("seed", "mutation_accepted")]
texts = {e.candidate: e.text for e in arrivals}
leaders = [(event.time, texts[event.best]) for event in events if event.kind == "archive_update"]
best = {"prompt": result.best.text, "score": result.best.val.score, "evals": result.spend.evals}
calls = [e for e in events if e.kind == "evaluation_end" and not e.cached]
parents = {e.candidate: e.parents[0] for e in events if e.kind == "mutation_accepted" and e.parents}
lineage = [result.best.id]
while lineage[-1] in parents:
    lineage.append(parents[lineage[-1]])
born = next(e.time for e in arrivals if e.candidate == result.best.id)
found = next(e.time for e in events if e.kind == "stop")
breakdown = {
    "Task calls on train": sum(call.row.startswith("train:") for call in calls),
    "Task calls on val": sum(call.row.startswith("val:") for call in calls),
    "Generations to the best": len(lineage) - 1,
    "Seconds until it is written": born - events[0].time,
    "Seconds for its minibatch and val": found - born,
    "Seconds to end the run": time.time() - found,
}
Path("result.json").write_text(json.dumps(best | {"leaders": leaders, "breakdown": breakdown}))
