"""Fetching what a proposal names, for its strategy to read."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from random import Random

from evofleet.infra.loops import all_settled
from evofleet.infra.secrets import redact
from evofleet.infra.store import contents
from evofleet.pipelines.answers import after_thinking
from evofleet.pipelines.candidates import Entry
from evofleet.pipelines.examples import Example
from evofleet.pipelines.jobs import Attempt, Proposal
from evofleet.pipelines.judging import TEMPLATES, diagnosis_request, is_sampled
from evofleet.pipelines.objectives import Unusable
from evofleet.pipelines.strategies import JUDGED
from evofleet.pipelines.strategies.protocol import Case, FullBrief, Sibling
from evofleet.pipelines.text import well_formed
from evofleet.workers.reflector import Reflector
from evofleet.workers.work import Work


async def brief_for(
    work: Work, proposal: Proposal, parents: list[Entry], reflector: Reflector
) -> FullBrief:
    return FullBrief(
        spec=work.lease.spec,
        parent=parents[0].candidate,
        mates=[mate.candidate for mate in parents[1:]],
        cases=await _cases(work, proposal, parents[0], reflector),
        spares=await contents.examples(work.lease.run, proposal.spares),
        history=[await _sibling(work, attempt) for attempt in proposal.history],
        rng=Random(reflector.sample),
        wanted=proposal.children,
        borrowed=await _borrowed(work, proposal),
    )


async def _cases(work: Work, proposal: Proposal, parent: Entry, reflector: Reflector) -> list[Case]:
    """Diagnoses are made here, after the scores and outside them, so they cannot move a verdict."""
    judging, text = work.lease.spec.judging, parent.candidate.text
    judge = judging.judge if proposal.strategy == JUDGED else None

    async def diagnosed(place: int, row: Example, case: Case) -> Case:
        failed = place < proposal.failures
        if judge is None or not is_sampled(judging, parent.id, row.id, failed=failed):
            return case
        output = case.output if work.lease.spec.task_model else text
        diagnosis = await _diagnosis(work, reflector, judge, text, row, output)
        return replace(case, diagnosis=diagnosis.strip())

    met = await _met(work, parent.id, proposal.traces)
    return await all_settled(diagnosed(place, *each) for place, each in enumerate(met))


async def _borrowed(work: Work, proposal: Proposal) -> list[Case]:
    return [
        case
        for relative, rows in groupby(proposal.borrowed, proposal.borrowed.__getitem__)
        for _, case in await _met(work, relative, list(rows))
    ]


async def _met(work: Work, candidate: str, rows: Sequence[str]) -> list[tuple[Example, Case]]:
    run = work.lease.run
    outcomes = await contents.outcomes(run, candidate, rows)
    traces = await contents.traces(run, candidate, rows)

    def case(row: Example) -> Case:
        outcome, trace = outcomes[row.id], traces[row.id]
        more = {"context": row.others, "info": json.loads(trace.info or "{}")}
        return Case(row.input, row.answer, trace.output, outcome.score, trace.told(outcome), **more)

    return [(row, case(row)) for row in await contents.examples(run, rows)]


async def _diagnosis(
    work: Work, reflector: Reflector, judge: str, text: str, row: Example, output: str
) -> str:
    if judge in TEMPLATES:
        return after_thinking(await reflector.diagnose(diagnosis_request(judge, text, row, output)))
    try:
        diagnosis = await work.call(judge, output, row.columns)
    except Unusable as failure:
        await work.warn_of(f"The judge {judge}", failure)
        return ""
    return well_formed(redact(str(diagnosis or "")))


async def _sibling(work: Work, attempt: Attempt) -> Sibling:
    broke = [row.input for row in await contents.examples(work.lease.run, attempt.broke)]
    return Sibling(attempt.strategy, attempt.change, attempt.fate, attempt.scores, broke)
