"""Run evofleet or GEPA on a real task, with a cap on the reflection model's replies.

    pip install --group real-tasks
    python -m benchmarks.real_tasks circles gepa --reflection MODEL --replies 12 --out A
    python -m benchmarks.real_tasks banking12 evofleet parents=2 --data FOLDER --reflection ...
    python -m benchmarks.real_tasks prompt evofleet --data FOLDER --model NAME --api-base URL ...
    python -m benchmarks.real_tasks compare A B
    python -m benchmarks.real_tasks edits A B C    # evofleet's requests for edits, and the replies

NAME=JSON sets an option of evofleet, or a field of GEPA's EngineConfig. The reflection model is a
litellm name, or a module:function from messages to text. benchmarks.real_tasks.exchange:ask is one
that posts ID.request.txt in the folder $REAL_TASKS_EXCHANGE, and waits for ID.reply.txt.

A data folder has train.jsonl, val.jsonl and test.jsonl, and seed.json (banking12) or seed.txt
(prompt). The output folder gets result.json, and the requests and replies under replies/.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

from benchmarks.real_tasks import banking, circles, edits, prompt, results, run_evofleet, run_gepa
from benchmarks.real_tasks.reflection import Reflection, model_of
from benchmarks.real_tasks.task import Task

OPTIMIZERS = {"evofleet": run_evofleet.run, "gepa": run_gepa.run}


def setting(word: str) -> tuple[str, Any]:
    name, _, value = word.partition("=")
    return name, json.loads(value)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for task in ("banking12", "circles", "prompt"):
        add = commands.add_parser(task).add_argument
        add("optimizer", choices=OPTIMIZERS)
        add("settings", nargs="*", type=setting, metavar="NAME=JSON")
        add("--reflection", required=True, metavar="MODEL")
        add("--replies", required=True, type=int, metavar="N", help="the cap")
        add("--out", required=True, type=Path, metavar="FOLDER", help="a new or empty one")
        if task != "circles":
            add("--data", required=True, type=Path, metavar="FOLDER")
        if task == "prompt":
            add("--model", required=True, help="the task model, as its server names it")
            add("--api-base", required=True, metavar="URL")
            add("--max-tokens", type=int, default=8)
            add("--columns", nargs=2, default=("input", "answer"), metavar=("INPUT", "ANSWER"))
    commands.add_parser("compare").add_argument("folders", nargs=2, type=Path, metavar="FOLDER")
    commands.add_parser("edits").add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    args = parser.parse_args()
    if "folders" not in args:
        if args.replies < 1:
            parser.error("--replies must be 1 or more")
        if any(args.out.glob("*")):
            parser.error(f"--out must be new or empty, and {args.out} is not")
    return args


def task_of(args: argparse.Namespace) -> Task:
    if args.command == "prompt":
        return prompt.load(args.data, args.model, args.api_base, args.max_tokens, args.columns)
    return circles.load() if args.command == "circles" else banking.load(args.data)


def run(args: argparse.Namespace) -> None:
    task, out, settings = task_of(args), args.out.resolve(), dict(args.settings)
    reflection = Reflection(model_of(args.reflection), args.replies, out / "replies")
    reflection.folder.mkdir(parents=True)
    started = time.monotonic()
    finish = OPTIMIZERS[args.optimizer](task, reflection, settings, out)
    result = {
        "task": task.name,
        "test_digest": results.digest(task),
        "optimizer": args.optimizer,
        "settings": settings,
        "reflection": args.reflection,
        "cap": args.replies,
        "replies": reflection.used,
        "seconds": round(time.monotonic() - started),
        **results.scored(task, finish),
    }
    (out / "result.json").write_text(json.dumps(result, indent=1))
    print(results.summary(result))


def compare(folders: list[Path]) -> None:
    one, other = (json.loads((folder / "result.json").read_text()) for folder in folders)
    if one["test_digest"] != other["test_digest"]:
        raise SystemExit("The results are of different tasks or test rows, so cannot be paired.")
    print(results.summary(one), results.summary(other), sep="\n")
    print(f"{folders[0]} - {folders[1]}: {results.difference(one['best'], other['best'])}")


if __name__ == "__main__":
    given = arguments()
    if given.command == "compare":
        compare(given.folders)
    elif given.command == "edits":
        print(edits.summary(list(edits.answered(given.folders))))
    else:
        run(given)
