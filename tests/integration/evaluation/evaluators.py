"""Evaluators, adapters and models that the test fleet's worker may import."""

import asyncio
import os
import signal
import sys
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
