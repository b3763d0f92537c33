"""Loading the reflection inputs that a proposal names, for its strategy to read."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from random import Random

from evofleet.infra.event_loop import all_settled
from evofleet.infra.redaction import redact
from evofleet.infra.store import reads
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.descriptions import TOOLS
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.logged_feedback import feedback_on, gold_answer
from evofleet.pipelines.data.transcripts import as_lines
from evofleet.pipelines.scoring.answer_extraction import after_thinking
from evofleet.pipelines.scoring.llm_judge import TEMPLATES, diagnosis_request, is_sampled
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.state.jobs import Attempt, Proposal
from evofleet.pipelines.strategies import JUDGED
from evofleet.pipelines.strategies.protocol import Case, FullBrief, Sibling
from evofleet.pipelines.strategies.requests.failures import summary_requests
from evofleet.pipelines.text import well_formed
from evofleet.workers.context import TaskContext
from evofleet.workers.proposal.reflection_client import ReflectionClient

_MUST_PASS = "This row must pass, whatever the score on the others. "


async def load_brief(
    context: TaskContext,
    proposal: Proposal,
    parents: list[CandidateRecord],
    client: ReflectionClient,
) -> FullBrief:
    """Read the proposal's rows, traces and earlier attempts from the store."""
    brief = FullBrief(
        spec=context.lease.spec,
        parent=parents[0].candidate,
        mates=[mate.candidate for mate in parents[1:]],
        cases=await _cases(context, proposal, parents[0], client),
        example_pool=await reads.examples(context.lease.run, proposal.spares),
        history=await _siblings(context, proposal.history),
        rng=Random(client.sample),
        wanted=proposal.children,
        borrowed=await _relatives_failures(context, proposal),
        failures=proposal.failures,
        room=client.room,
    )
    if (overview := proposal.overview) is None:
        return brief
    other_failures = await _evaluated_cases(context, parents[0].id, overview.other_failures)
    about_mates = zip(brief.mates, await _siblings(context, overview.references), strict=True)
    return replace(
        brief,
        other_failures=[case for _, case in other_failures],
        score=overview.score,
        lineage=await _siblings(context, overview.lineage),
        elsewhere=await _siblings(context, overview.elsewhere),
        about_mates={mate.text: about for mate, about in reversed([*about_mates])},
        turn=overview.turn,
    )


async def with_summaries(brief: FullBrief, client: ReflectionClient) -> FullBrief:
    """Have batches of the parent's failures summarised, side by side."""
    replies = await all_settled(map(client.summarise, summary_requests(brief)))
    return replace(brief, summaries=[*filter(None, (after_thinking(r).strip() for r in replies))])


async def _cases(
    context: TaskContext, proposal: Proposal, parent: CandidateRecord, client: ReflectionClient
) -> list[Case]:
    """Return the parent's cases, with the LLM judge's diagnosis on those that are sampled.

    Diagnoses are made after the scores and outside them, so they cannot move a promotion decision.
    """
    judging, text = context.lease.spec.judging, parent.candidate.text
    judge = judging.judge if proposal.strategy == JUDGED else None

    async def diagnosed(place: int, row: Example, case: Case) -> Case:
        failed = place < proposal.failures
        if judge is None or not is_sampled(judging, parent.id, row.id, failed=failed):
            return case
        output = case.output if context.lease.spec.prompted_model else text
        diagnosis = await _diagnosis(context, client, judge, text, row, output)
        return replace(case, diagnosis=diagnosis.strip())

    evaluated = await _evaluated_cases(context, parent.id, proposal.traces)
    return await all_settled(diagnosed(place, *each) for place, each in enumerate(evaluated))


async def _relatives_failures(context: TaskContext, proposal: Proposal) -> list[Case]:
    """Return the cases that the parent's relatives failed, for reflection to read too."""
    return [
        case
        for relative, rows in groupby(proposal.borrowed, proposal.borrowed.__getitem__)
        for _, case in await _evaluated_cases(context, relative, list(rows))
    ]


async def _evaluated_cases(
    context: TaskContext, candidate: str, rows: Sequence[str]
) -> list[tuple[Example, Case]]:
    """Return each of these rows with what the candidate did on it."""
    run = context.lease.run
    outcomes = await reads.outcomes(run, candidate, rows)
    traces = await reads.traces(run, candidate, rows)
    model = context.lease.spec.task_model
    usual_tools = model.params.get(TOOLS) if model else None

    def case(row: Example) -> Case:
        outcome, trace = outcomes[row.id], traces[row.id]
        has_own = row.tools and json.loads(row.tools) != usual_tools
        others = "\n".join(filter(None, (row.others, has_own and f"{TOOLS}: {row.tools}")))
        more = {"context": others, "info": json.loads(trace.info or "{}")}
        more["episode"] = as_lines(trace.episode)
        feedback = f"{_MUST_PASS * row.must_pass}{trace.full_feedback(outcome)}"
        answer, logged = gold_answer(row), feedback_on(row)
        return Case(row.input, answer, trace.output, outcome.score, feedback, logged=logged, **more)

    # Reflection reads a row's text, and not its messages, which hold any images.
    return [
        (row.model_copy(update={"chat": None}), case(row)) async for row in context.each_row(rows)
    ]


async def _diagnosis(
    context: TaskContext, client: ReflectionClient, judge: str, text: str, row: Example, output: str
) -> str:
    """Return a diagnosis from the judge model under a template, or from the user's function."""
    if judge in TEMPLATES:
        return after_thinking(await client.diagnose(diagnosis_request(judge, text, row, output)))
    try:
        diagnosis = await context.call_and_read(_as_text, judge, output, row.columns)
    except Unusable as failure:
        await context.warn_of(f"The judge {judge}", failure)
        return ""
    return well_formed(redact(diagnosis))


def _as_text(returned: object) -> str:
    return str(returned or "")


async def _siblings(context: TaskContext, attempts: Sequence[Attempt]) -> list[Sibling]:
    """Describe earlier children, with the inputs that they broke and their worst feedback."""

    async def sibling(attempt: Attempt) -> Sibling:
        broke = [row.input for row in await context.texts_of(attempt.broke)]
        feedback = ""
        if attempt.worst:
            candidate, row = attempt.worst
            ((_, case),) = await _evaluated_cases(context, candidate, [row])
            feedback = case.feedback
        told = attempt.model_dump(exclude={"broke", "worst"})
        return Sibling(**told, broke=broke, feedback=feedback)

    return await all_settled(map(sibling, attempts))
