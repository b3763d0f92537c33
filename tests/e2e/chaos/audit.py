"""The promises, checked against the provider's own record and each run's log."""

import re
from collections import Counter
from contextlib import suppress
from itertools import groupby

import redis

from evofleet.infra.models.request import Request
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.state.run_state import RunState

# What an idle fleet keeps: heartbeats, the cache, the limiter and Celery's bindings.
_LASTING = ("processes", "cache", "lane", "wake", "broker:_kombu.binding")


def cache_key(request, endpoint):
    params = {k: v for k, v in request.body.items() if k not in ("model", "messages")}
    model = Model(name=f"openai/{request.body['model']}", params=params)
    return Request("eval", model, request.body["messages"], False).cache_key(endpoint)


def is_recorded(database, cache_key):
    with suppress(redis.ConnectionError):  # it is being restarted, and records nothing meanwhile
        return database.hexists("evofleet:cache", cache_key)
    return False


def repeats(sent, sent_after_reply, in_flight):
    """By cache key: the task calls that the provider answered, those of them whose reply was
    already recorded, and those that were open when a fault struck, as a frozen worker sends late.
    """
    assert Counter(sent_after_reply) <= in_flight, "a recorded call was paid for again"
    repeated = len(sent) - len(set(sent))
    assert repeated <= in_flight.total()
    return repeated


def check_budget(result, limits, stats, dollars):
    assert stats.task <= result.spend.evals <= limits["max_evals"], (stats, result.spend)
    assert stats.reflection <= result.spend.reflections
    if "max_cost" in limits:
        assert 0 < dollars <= limits["max_cost"]


def check_log(log, seen):
    """`seen` is the log as it was read during the faults."""
    assert log[: len(seen)] == seen, "a log entry was lost or changed"
    state, scored, holder = RunState(), set(), {}
    for entry in log:
        if entry.kind == "admitted":
            assert entry.job.id == state.jobs.next_id
            for row in entry.job.rows if entry.job.candidate else ():
                assert holder.get((entry.job.candidate, row)) not in state.jobs.open
                holder[entry.job.candidate, row] = entry.job.id
        if entry.kind == "scored":
            assert (entry.candidate, entry.row) not in scored
            scored.add((entry.candidate, entry.row))
        state.apply(entry)
    kinds = Counter(entry.kind for entry in log)
    assert (kinds["selected"], kinds["halted"], kinds["set_aside"]) == (1, 1, 0), kinds


def check_owners(logs, run):
    """By the schedulers' own word: each job had one owner, and no owner came back after another."""
    found = re.findall(rf"run={run}: the owner (\w+) admitted job (\d+)", logs)
    jobs = sorted((int(job), owner) for owner, job in found)
    assert len(dict(jobs)) == len(jobs) > 0
    reigns = [owner for owner, _ in groupby(owner for _, owner in jobs)]
    assert len(reigns) == len(set(reigns))
    return len(reigns) - 1


def leaked_keys(database):
    """Those without an expiry, once every run is deleted."""
    lasting = tuple(f"evofleet:{name}".encode() for name in _LASTING)
    return [
        key
        for key in database.scan_iter()
        if not key.startswith(lasting) and database.ttl(key) == -1
    ]
