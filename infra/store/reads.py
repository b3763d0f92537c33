"""Reads of single records of a run, for a worker that does not need the whole run state."""

from collections.abc import Sequence

from evofleet.infra.store.codec import R
from evofleet.infra.store.connection import Store
from evofleet.infra.store.protocols import StoredRun, Table, proposal_field, result_field
from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.outcomes import Outcome, Trace


def problem_of(spec: Spec, row: str) -> str:
    """Return the name under which a row's results are ranked."""
    return "all" if spec.one_problem else row


async def best_results(run: StoredRun, problem: str) -> list[tuple[float, Trace]]:
    """Return the scores and traces of a problem's best results, best first."""
    scores = await run.best_fields(problem)
    found = await _read(run, "traces", Trace, list(scores), list(scores))
    return [(scores[field], trace) for field, trace in found.items()]


async def examples(run: StoredRun, rows: Sequence[str]) -> list[Example]:
    return list((await _read(run, "rows", Example, rows, rows)).values())


async def sizes(store: Store, key: str, fields: Sequence[str]) -> list[int]:
    """Return the stored bytes of these fields of a Redis hash, without reading them."""
    return list(await store.together(lambda reads: [reads.hstrlen(key, each) for each in fields]))


async def candidate_records(run: StoredRun, *candidates: str) -> list[CandidateRecord]:
    return list((await _read(run, "entries", CandidateRecord, candidates, candidates)).values())


async def outcomes(run: StoredRun, candidate: str, rows: Sequence[str]) -> dict[str, Outcome]:
    """Return a candidate's outcomes by row, for those of `rows` that have one."""
    return await _read(run, "scores", Outcome, rows, [result_field(candidate, r) for r in rows])


async def traces(run: StoredRun, candidate: str, rows: Sequence[str]) -> dict[str, Trace]:
    """Return a candidate's traces by row, for those of `rows` that have one."""
    return await _read(run, "traces", Trace, rows, [result_field(candidate, r) for r in rows])


async def proposal_trace(run: StoredRun, job: int) -> Trace | None:
    """Return a proposal's requests and replies, if it made any and they were stored."""
    (trace,) = await run.fetch("traces", Trace, [proposal_field(job)])
    return trace


async def _read(
    run: StoredRun, table: Table, kind: type[R], names: Sequence[str], fields: Sequence[str]
) -> dict[str, R]:
    found = zip(names, await run.fetch(table, kind, fields), strict=True)
    return {name: record for name, record in found if record is not None}
