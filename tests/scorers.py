"""Metrics and evaluators that the test fleet's worker may import."""

import asyncio
import math
import os
import signal
import threading
from operator import contains  # noqa: F401  (imported, so a worker must refuse to call it)
from pathlib import Path


def has_answer(output, row):
    return row["answer"] in output, f"wanted {row['answer']}"


def lacks_answer(output, row):
    return row["answer"] not in output


def always_raises(candidate, row):
    raise KeyError(f"no such column, key {os.environ['OPENAI_API_KEY']}")


def misbehaves(candidate, row):
    """A good row scores below zero, so a failure that counted as 0 would outrank it."""
    if row["does"] == "hang":
        threading.Event().wait()
    while row["does"] == "spin":
        pass
    if row["does"] == "exit":
        raise SystemExit(3)
    return {"nan": math.nan, "inf": math.inf, "none": None, "text": "0.9"}.get(row["does"], -1)


def kills_its_worker(candidate, row):
    if "poison" in candidate and not Path(row["antidote"]).exists():
        os.kill(os.getpid(), signal.SIGKILL)
    return float("poison" in candidate)


def fails_for_children(candidate, row):
    return math.nan if "child" in candidate else -5


async def word_count(candidate, row):
    await asyncio.sleep(0)
    return min(len(candidate.split()), 6) / 6, "more words are better"


async def blocks_a_while(candidate, row):
    threading.Event().wait(4 if row["blocks"] else 0)
    return 1


def long_feedback(output, row):
    return 0, "word " * 500_000


def right_and_brief(output, row):
    return {"right": row["answer"] in output, "words": len(output.split())}, "be brief"


def fewest_words(objectives):
    return objectives["right"] - objectives["words"] / 100


def says_why(output, row):
    return f"DIAGNOSIS of {row['input']}"


def no_shouting(text):
    return "it shouts" if text.isupper() else None


def broken_validator(text):
    raise KeyError("validator bug")


class Shout:
    def propose(self, brief, ask):
        return [brief.parent.upper()]


class Tutor:
    """A strategy that has the reflection model write one rule, for the worst case."""

    name = "tutor"

    async def propose(self, brief, ask):
        case = brief.cases[0]
        return [f"{brief.parent} {await ask(f'{brief.objective}|{case.input}|{case.answer}')}"]


class PlainTutor:
    name = "tutor"

    def propose(self, brief, ask):
        case = brief.cases[0]
        return [f"{brief.parent} {ask(f'{brief.objective}|{case.input}|{case.answer}')}"]


class Broken:
    def propose(self, brief, ask):
        return "not a list"


def wordy_feedback(output, row):
    return 0, "It is not quite so. " * 200


def count_ones(candidate):
    if "spin" in candidate:
        raise TimeoutError("over the CPU limit")
    return candidate.count("= 1")
