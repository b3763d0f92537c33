"""evofleet as an entrant, on its default settings plus the target and the provider's slots."""

import argparse
import json
import os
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
texts = {e.candidate: e.text for e in events if e.kind in ("seed", "mutation_accepted")}
leaders = [(event.time, texts[event.best]) for event in events if event.kind == "archive_update"]
best = {"prompt": result.best.text, "score": result.best.val.score, "evals": result.spend.evals}
Path("result.json").write_text(json.dumps(best | {"leaders": leaders}))
