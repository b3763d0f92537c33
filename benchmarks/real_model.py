"""Optimize the prompt of a folder against a served model, then check the result without evofleet.

The folder holds seed.txt, train.jsonl, val.jsonl and test.jsonl. The check sends the best
prompt's messages to the endpoint by plain HTTP, as the user's own program would.
"""

import argparse
import sys
import time
from pathlib import Path

import httpx

import evofleet
from evofleet.client.data.rows import Columns, read_rows
from evofleet.pipelines.scoring.metrics import grade, labels_of


def replay(result: evofleet.Result, args: argparse.Namespace) -> float:
    """Return the best prompt's mean score on test, from plain HTTP calls."""
    rows = read_rows("test", args.folder / "test.jsonl", Columns(None, None, True, True))
    labels, right = labels_of([row.answer for row in rows]), 0.0
    with httpx.Client(base_url=args.api_base, timeout=600) as client:
        for row in rows:
            body = {"model": args.model, "messages": result.best.messages(row.input)}
            reply = client.post("chat/completions", json=body | result.best.params)
            text = reply.raise_for_status().json()["choices"][0]["message"]["content"]
            right += grade(result.metric, text, row.answer, labels)[0]
    return right / len(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--api-base", default="http://127.0.0.1:8080/v1")
    parser.add_argument("--model", default="smol")
    parser.add_argument("--max-tokens", type=int, default=8, help="of a task reply")
    parser.add_argument("--max-evals", type=int, default=1500)
    parser.add_argument("--max-seconds", type=float)
    parser.add_argument("--target", type=float)
    parser.add_argument("--concurrency", type=int, default=4)
    parser.add_argument("--reflect", action="store_true", help="let the same model reflect too")
    parser.add_argument("--replay", action="store_true", help="score test again, by plain HTTP")
    parser.add_argument("--name", help="resumes the run of this name")
    args = parser.parse_args()
    last_line = 0.0

    def progress(status: evofleet.Status) -> None:
        nonlocal last_line
        if time.monotonic() - last_line > 30:
            print(status, file=sys.stderr, flush=True)
            last_line = time.monotonic()

    model = f"openai/{args.model}"
    result = evofleet.optimize(
        (args.folder / "seed.txt").read_text().strip(),
        **{split: args.folder / f"{split}.jsonl" for split in ("train", "val", "test")},
        task_model=model,
        task_params={"temperature": 0, "max_tokens": args.max_tokens},
        reflection_model=model if args.reflect else None,
        reflection_params={"max_tokens": 300} if args.reflect else {},
        api_base=args.api_base,
        max_evals=args.max_evals,
        max_seconds=args.max_seconds,
        concurrency=args.concurrency,
        timeout=1800,  # two cores take minutes over a long reply
        target=args.target,
        name=args.name,
        progress=progress,
    )
    print(result.model_dump_json(exclude={"frontier"}, indent=1), flush=True)
    if args.replay:
        print(f"test, replayed by plain HTTP: {replay(result, args):.3f}")


if __name__ == "__main__":
    main()
