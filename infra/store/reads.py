"""Reading parts of a run by name, for a worker that needs no whole ledger."""

from collections.abc import Sequence

import msgpack

from evofleet.infra.store.codec import R, unpack
from evofleet.infra.store.connection import RunStore
from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.outcomes import Outcome, Trace


def result_field(candidate: str, row: str) -> str:
    return f"{candidate}/{row}"


def problem_of(spec: Spec, row: str) -> str:
    return "all" if spec.one_problem else row


async def best_results(run: RunStore, problem: str) -> list[tuple[float, Trace]]:
    packed = await run.store.redis.hget(run.key("bests"), problem)
    scores = {field: score for score, field in msgpack.unpackb(packed)} if packed else {}
    found = await _read(run, "traces", Trace, list(scores), list(scores))
    return [(float(scores[field]), trace) for field, trace in found.items()]


async def examples(run: RunStore, rows: Sequence[str]) -> list[Example]:
    return list((await _read(run, "rows", Example, rows, rows)).values())


async def entries(run: RunStore, *candidates: str) -> list[CandidateRecord]:
    return list((await _read(run, "entries", CandidateRecord, candidates, candidates)).values())


async def outcomes(run: RunStore, candidate: str, rows: Sequence[str]) -> dict[str, Outcome]:
    """By row, for those of `rows` that have one."""
    return await _read(run, "scores", Outcome, rows, [result_field(candidate, r) for r in rows])


async def traces(run: RunStore, candidate: str, rows: Sequence[str]) -> dict[str, Trace]:
    return await _read(run, "traces", Trace, rows, [result_field(candidate, r) for r in rows])


async def elites(run: RunStore, island: int, limit: int) -> list[str]:
    best = await run.store.redis.zrevrange(run.key(f"archive:{island}"), 0, limit - 1)
    return [candidate.decode() for candidate in best]


async def _read(
    run: RunStore, key: str, kind: type[R], names: Sequence[str], fields: Sequence[str]
) -> dict[str, R]:
    values = await run.store.redis.hmget(run.key(key), fields) if fields else []
    return {name: unpack(kind, value) for name, value in zip(names, values, strict=True) if value}
