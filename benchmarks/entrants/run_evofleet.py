"""evofleet as an entrant, on its default settings plus the target and the provider's slots."""

import json
import os
from pathlib import Path

import evofleet

result = evofleet.optimize(
    Path("seed.txt").read_text(),
    train="train.jsonl",
    val="val.jsonl",
    task_model="openai/task",
    reflection_model="openai/reflection",
    target=float(os.environ["ARENA_TARGET"]),
    concurrency=int(os.environ["ARENA_SLOTS"]),
    max_seconds=float(os.environ["ARENA_SECONDS"]),
    random_seed=int(os.environ["ARENA_SEED"]),
)
best = {"prompt": result.best.text, "score": result.best.val.score, "evals": result.spend.evals}
Path("result.json").write_text(json.dumps(best))
