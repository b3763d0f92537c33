"""The task `prompt`: a system prompt for a model on an OpenAI-compatible server."""

import os
from functools import cache
from pathlib import Path

import httpx

from benchmarks.real_tasks.task import Outcome, Row, Task, read_splits

OBJECTIVE = "Write a system prompt with which the task model gives the expected answer more often."
BACKGROUND = (
    "The task model is {model}. It gets the text as its system message and one input as the user's "
    "message, and replies at temperature 0 in at most {max_tokens} tokens. A reply scores 1 if it "
    "equals the expected answer, apart from case and the punctuation around it, and 0 if not."
)
_MARKED = " Of a reply or an answer that contains ####, only what follows that is compared."
_TIMEOUT = 900


def _final(text: str) -> str:
    return text.rpartition("####")[2].strip(" \t\r\n.,:;!?\"'`*").casefold()


def metric(output: str, row: Row) -> tuple[float, str]:
    """Return 1 if the reply is the row's answer, and 0 if not, with feedback."""
    if _final(output) == (expected := _final(row["answer"])):
        return 1, "Right."
    return 0, f"Wrong. The expected answer is {expected!r}."


def load(
    folder: Path, model: str, api_base: str, max_tokens: int, columns: tuple[str, str]
) -> Task:
    """Return the task for a folder with seed.txt and the three splits.

    `columns` names those of the input and the answer.
    """
    params = {"temperature": 0, "max_tokens": max_tokens}
    key = os.environ.get("OPENAI_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    client = httpx.Client(base_url=api_base, headers=headers, timeout=_TIMEOUT)

    @cache  # as evofleet's own calls are
    def reply(system: str, user: str) -> str:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        body = {"model": model, "messages": messages, **params}
        answer = client.post("chat/completions", json=body).raise_for_status().json()
        return answer["choices"][0]["message"]["content"] or ""

    def evaluate(text: str, row: Row) -> Outcome:
        output = reply(text, row["input"])
        return Outcome(*metric(output, row), output)

    rows = {
        split: [{"input": str(row[columns[0]]), "answer": str(row[columns[1]])} for row in listed]
        for split, listed in read_splits(folder).items()
    }
    background = BACKGROUND.format(model=model, max_tokens=max_tokens)
    if any("####" in row["answer"] for row in rows["train"]):
        background += _MARKED
    options = {
        "task_model": f"openai/{model}",
        "task_api_base": api_base,
        "task_params": params,
        "metric": metric,
        "strategies": ["reflection"],
    }
    seed = (folder / "seed.txt").read_text(encoding="utf-8").strip()
    return Task("prompt", seed, OBJECTIVE, background, evaluate, rows, options)
