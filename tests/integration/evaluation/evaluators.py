"""Evaluators, adapters and models that the test fleet's worker may import."""

import asyncio
import concurrent.futures
import os
import signal
import sys
import threading
import time
from pathlib import Path

from evofleet import NoScore


def chatty(candidate, row):
    print(f"PRINTED {row['n']}")
    return candidate.count("!") / 10, {"seen": f"INFO {row['n']}"}


async def chatty_async(candidate, row):
    await asyncio.sleep(0.01)
    print(f"PRINTED {row['n']}", file=sys.stderr)
    return candidate.count("!") / 10, f"INFO {row['n']}"


def chatty_batch(pairs):
    return [
        (candidate.count("!") / 10, f"INFO {row['n']} of {len(pairs)}") for candidate, row in pairs
    ]


def length(candidate):
    return len(candidate)


def coin(candidate, row=None):
    return os.urandom(1)[0] % 2


def one_short(pairs):
    return [0] * (len(pairs) - 1)


def beats_the_record(pairs, opt_states=None):
    """Show reflection the best length so far."""
    bests = [[each["side_info"]["length"] for each in s.best_example_evals] for s in opt_states]
    return [
        (len(text), {"length": len(text), "records": best})
        for (text, _), best in zip(pairs, bests, strict=True)
    ]


def needs_the_room(candidate, row):
    Path(row["room"]).mkdir()  # which fails where another call is inside
    time.sleep(0.005)
    Path(row["room"]).rmdir()
    return 0.5


def dangerous(candidate, row):
    print("before the end", flush=True)
    match row["does"]:
        case "hang":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            sum(range(10**15))  # in C, where no thread could be stopped
        case "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        case "grow":
            return len(bytearray(2**30))
        case "outage":
            raise NoScore("the service is down")
    return 1


def both_parts(candidate, row):
    info = {name: f"ABOUT {name}" for name in candidate}
    return sum("good" in text for text in candidate.values()) / 2, info


def echo_model(messages):
    return "7" if "Say 7" in messages[0]["content"] else "no"


async def teacher_model(messages):
    return "<prompt>Say 7.</prompt>"


def _knows(messages):
    return "Paris" if "capital" in messages[0]["content"] else "Lyon"


def gepa_default():
    from gepa.adapters.default_adapter.default_adapter import DefaultAdapter

    return DefaultAdapter(_knows)


def gepa_rag():
    from gepa.adapters.generic_rag_adapter import GenericRAGAdapter, VectorStoreInterface

    class Shelf(VectorStoreInterface):
        def similarity_search(self, query, k=5, filters=None):
            return [{"content": "Paris is the seat.", "metadata": {"doc_id": "1"}, "score": 1}]

        vector_search = similarity_search

        def get_collection_info(self):
            return {}

    return GenericRAGAdapter(Shelf(), _knows, embedding_function=len)


def self_proposing():
    adapter = gepa_default()

    def propose(candidate, records, names):
        return {
            name: f"Name the capital. {records[name][0]['Generated Outputs']}" for name in names
        }

    adapter.propose_new_texts = propose
    return adapter


def fails_on_odd(text, number):
    return -1 / (1 - number % 2)


class Unprintable:
    def __str__(self):
        raise KeyError("no text")


class Endless:
    def __float__(self):
        while True:
            time.sleep(0.01)


class Failed(BaseException):
    """What `pytest.fail` raises is no `Exception` either."""


def _end(how):
    match how:
        case "interrupt":
            raise KeyboardInterrupt
        case "cancel":
            raise asyncio.CancelledError
        case "cancel a future":
            raise concurrent.futures.CancelledError
        case "fail":
            raise Failed("the candidate is wrong")
    return {"unprintable": (1, Unprintable()), "endless": Endless()}.get(how, 1)


def ends_badly(candidate, row):
    return _end(row["does"])


async def ends_badly_async(candidate, row):
    await asyncio.sleep(0)
    while row["does"] == "block":
        time.sleep(0.01)  # noqa: ASYNC251
    return _end(row["does"])


def lazy_batch(pairs):
    for _ in pairs:
        print("LAZY")
        yield 0.5


def _leak(how):
    key = os.environ["OPENAI_API_KEY"]
    print(f"PRINTED {key}")
    sys.stderr.writelines(["WRITTEN ", key, "\n"])
    if how == "raise":
        raise KeyError(key)
    return {
        "text": (0, f"used {key}"),
        "info": (0, {key: [key]}),
        "objective": {"score": 0, key: 1},
        "no number": f"{key} is not a number, and long enough to be cut short {key}",
    }[how]


def leaking_metric(output, row):
    return _leak(row["does"])


def leaking_evaluator(candidate, row):
    return _leak(row["does"])


class LeakingStrategy:
    def propose(self, brief, ask):
        return [f"Sign in with {os.environ['OPENAI_API_KEY']}."]


def never_returns(candidate, row):
    if row["hangs"]:
        threading.Event().wait()
    return 1


def stated(candidate):
    return float(candidate)
