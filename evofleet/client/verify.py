"""Implements `verify`: scores a candidate afresh, and compares it with another row by row."""

import asyncio
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from pydantic import Field

from evofleet.client.build.plan import Plan
from evofleet.client.build.previous_run import PreviousRun
from evofleet.client.build.problem import Problem, read_problem
from evofleet.client.model_choice import compared, serving_figures
from evofleet.client.model_runs import for_each_model, left_of, with_model, within
from evofleet.client.options.settings import OPTIONS, fleet_url
from evofleet.client.report import changes, find_candidate
from evofleet.client.runs.prepare import read_previous_run
from evofleet.client.score_only_run import plan_score_only, run_score_only
from evofleet.infra.store import reads
from evofleet.infra.store.log_reader import RunView
from evofleet.pipelines import figures
from evofleet.pipelines.config.option_groups import EVALUATORS
from evofleet.pipelines.config.spec import Limits, Text
from evofleet.pipelines.data.candidates import TEMPERATURE, Candidate
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.records import Record
from evofleet.pipelines.reporting.build_result import spend_of
from evofleet.pipelines.reporting.gain import (
    Correction,
    children_tested,
    for_looks,
    for_selection,
    gain_on,
)
from evofleet.pipelines.reporting.result_warnings import of_failures
from evofleet.pipelines.reporting.schemas.report import (
    MOST_REPEATS,
    Changes,
    ModelCheck,
    Verification,
    Verified,
)
from evofleet.pipelines.reporting.schemas.result import Gain, Score
from evofleet.pipelines.reporting.scorecards import val_rows, val_score
from evofleet.pipelines.scoring.metrics import labels_of
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.stats.must_pass import failed, unmet
from evofleet.pipelines.stats.score_range import ROUNDING
from evofleet.pipelines.text import clip, count, fold

_NAMED = 5  # must-pass rows, in a failure


class VerifyRequest(Record):
    """What to verify, against which baseline, on which data, and with which thresholds."""

    run: Text | None = None
    prompt: Any = None
    candidate: Text | None = None
    baseline: Any = None
    against: Text | None = None
    data: Any = None
    repeats: int = Field(1, ge=1, le=MOST_REPEATS, strict=True)
    min_score: float | None = None
    min_gain: float | None = None
    max_broken: int | None = Field(None, ge=0, strict=True)

    @property
    def has_threshold(self) -> bool:
        return any(each is not None for each in (self.min_score, self.min_gain, self.max_broken))


async def verification(
    request: VerifyRequest,
    options: dict[str, Any],
    progress: Callable[[RunState], object] | None = None,
) -> Verification:
    """Score the candidate and any baseline with each task model, and check the thresholds."""
    given = {name: value for name, value in options.items() if value is not None}
    _check(request, given)
    previous = (
        await read_previous_run(fleet_url(given.get("redis")), request.run) if request.run else None
    )
    first, *others = for_each_model(given, previous)
    problem, pair = await asyncio.to_thread(_prepared, request, first, previous)
    problems = [problem, *(with_model(problem, other, previous) for other in others)]
    rows, limits = (
        problem.data.splits["val" if problem.single_instance else "train"],
        problem.settings.group(Limits),
    )
    needed = len({each.id for each in pair}) * len(rows) * problem.evaluating.samples
    needed *= len(problems)
    if limits.max_evals and limits.max_evals < needed:
        raise BadOption("max_evals", f"{limits.max_evals:,} cannot pay for the {needed:,} it takes")
    plans = [plan_score_only(each, pair, rows, limits) for each in problems]
    if previous and request.data is None:
        plans = [replace(plan, rows=[*previous.restored(plan.rows)]) for plan in plans]
    verified = await _scored(request, previous, plans, pair, progress)
    verified.warnings.extend([*problem.warnings, *problem.data.repeats({"train": "given"})])
    verified.warnings.extend(_unchecked(previous, plans))
    is_other = request.data is not None
    if previous and is_other and (seen := sum(fold(row.input) in previous.seen for row in rows)):
        share = f"{seen:,} of the {len(rows):,} rows"
        verified.warnings.append(
            f"{share} were in the run's train or val, so its score is optimistic."
        )
    return verified


def _unchecked(previous: PreviousRun | None, plans: list[Plan]) -> Iterator[str]:
    """Yield a warning if the run's must-pass rows have no result for one of these models."""
    if previous is None or not (spec := previous.state.spec).must_pass or plans[0].spec.must_pass:
        return
    names = (plan.spec.model_names.get("task", "the evaluator") for plan in plans)
    if others := [name for name in names if name != spec.model_names.get("task", name)]:
        yield (
            f"The run's must-pass rows were not checked with {', '.join(others)}. "
            "Add them to the data."
        )


async def _scored(
    request: VerifyRequest,
    previous: PreviousRun | None,
    plans: list[Plan],
    pair: list[Candidate],
    progress: Callable[[RunState], object] | None,
) -> Verification:
    """Run the plans in turn, each on the budget that those before it left."""
    found: list[Verification] = []
    left: Limits | None = plans[0].spec.limits
    are_several = len(plans) > 1
    for plan in plans:
        if left is None:
            break
        async with run_score_only(within(plan, left), progress, may_fail=are_several) as view:
            found.append(await _verdict(request, previous, view, pair))
            left = left_of(left, view.usage)
    if not are_several:
        return found[0]
    unpaid = [plan.spec.model_names["task"] for plan in plans[len(found) :]]
    return compared(found, unpaid, request.min_score, has_threshold=request.has_threshold)


def _check(request: VerifyRequest, given: dict[str, Any]) -> None:
    for option in given.keys() - {name for name, each in OPTIONS.items() if each.option.verify}:
        raise BadOption(option, "has no effect on a verification")
    for text, id in (("prompt", "candidate"), ("baseline", "against")):
        if getattr(request, id) and (getattr(request, text) is not None or not request.run):
            raise BadOption(
                id, f"is the id of one of a run's candidates: give the run, and no {text}"
            )
    if not request.run:
        if request.prompt is None:
            raise BadOption("prompt", "is required, unless a run is named")
        if request.data is None and not given.keys() & set(EVALUATORS):
            raise BadOption("data", "is required, unless a run is named")
        for option in ("min_gain", "max_broken"):
            if getattr(request, option) is not None and request.baseline is None:
                raise BadOption(option, "needs a baseline, or a run")


def _prepared(
    request: VerifyRequest, given: dict[str, Any], previous: PreviousRun | None
) -> tuple[Problem, list[Candidate]]:
    """Return the problem, and a list of the candidate and then any baseline."""
    options = {"train": request.data, "samples": request.repeats} | given
    sides: list[Any] = [request.prompt, request.baseline]
    if previous:
        result, state = previous.result, previous.state
        ids = (request.candidate or result.best.id, request.against or result.seed.id)
        own = [find_candidate(state.population, id).content for id in ids]
        if state.lifecycle.takes_temperature is False or TEMPERATURE in given.get(
            "task_params", {}
        ):
            own = [candidate.with_temperature(None) for candidate in own]
        sides = [mine if text is None else text for text, mine in zip(sides, own, strict=True)]
        options = previous.options(given) | options
        if request.data is None and not state.spec.one_problem:
            options |= previous.data()
    sides = [side for side in sides if side is not None]
    texts = [
        previous.seed_of(side) if previous and isinstance(side, Candidate) else side
        for side in sides
    ]
    try:
        problem = read_problem(options | {"prompt": texts}, whole=True)
    except BadOption as error:
        own_name = {"train": "data", "samples": "repeats"}.get(error.option)
        raise BadOption(own_name, error.problem) if own_name else error from None
    if previous and problem.scoring.labels:  # the new rows may lack a label that a reply can name
        labels = labels_of([*problem.scoring.labels, *previous.state.spec.scoring.labels])
        problem = replace(problem, scoring=problem.scoring.model_copy(update={"labels": labels}))
    read = (problem.seeds[0], problem.seeds[-1])
    return problem, [
        s.with_template(r.template) if isinstance(s, Candidate) else r
        for s, r in zip(sides, read, strict=False)
    ]


async def _verdict(
    request: VerifyRequest, previous: PreviousRun | None, view: RunView, pair: list[Candidate]
) -> Verification:
    state, spec = view.state, view.state.spec
    state.known_deterministic = bool(previous and _is_reproduced(previous.state, state))
    own, *others = (state.population.by_id[candidate.id] for candidate in pair)
    base, score, gain = next(iter(others), None), val_score(state, own), None
    selected = (
        previous and request.data is None and previous.split == "val" and not spec.one_problem
    )
    if base and (rows := answered(val_rows(own)[: base.prefix["val"]], own, base)):
        correction = Correction()
        if previous and selected:
            ids = previous.result.seed.id, previous.result.best.id
            correction = for_selection(
                previous.state, *(find_candidate(previous.state.population, id) for id in ids)
            )
        elif previous and request.data is None:
            correction = for_looks(children_tested(previous.state.population))
        gain = gain_on(state, base, own, rows, "val" if selected else "test", correction)
    warnings = [*state.lifecycle.warnings, *of_failures(state.evaluations)]
    warnings += ["The budget ran out before all rows were scored."] if state.jobs.exhausted else []
    if selected:
        warnings.append(
            "These rows selected the run's best, so its score is optimistic. Give other data."
        )
    moved = await changes(view.run, state, base, own, state.archive.rows)
    if error := state.lifecycle.halted and state.lifecycle.halted.error:
        failures = [f"It could not be scored: {error}"]
        warnings += failures
    else:
        failures = [*_failures(request, state, score, gain)]
        failures += [*_too_many_broken(request, state, moved), *await _must_pass(view, own)]
        failures += _failed_in_the_run(previous, state, own)
    model = spec.task_model.name if spec.task_model else None
    verdict = {"gain": gain, "passed": not failures, "failures": failures}
    return Verification(
        metric=spec.scoring.title,
        model=model,
        data=_source(request, previous, spec.one_problem),
        repeats=request.repeats,
        coverage=(score.n + score.copies) / spec.sizes.val if score else 0,
        candidate=_verified(state, own),
        baseline=_verified(state, base) if base else None,
        changes=moved,
        spend=spend_of(view.usage),
        warnings=warnings,
        models=[ModelCheck(model=model, score=score, **serving_figures(own), **verdict)]
        if model
        else [],
        **verdict,
    )


def _is_reproduced(before: RunState, now: RunState) -> bool:
    """Return whether an evaluator that was deterministic in the run repeated each score."""
    known = before.population.by_id
    pairs = ((candidate, known.get(id)) for id, candidate in now.population.by_id.items())
    return before.is_deterministic and all(
        old and len({each.score for m in (new, old) for each in m.outcomes.values()}) == 1
        for new, old in pairs
    )


def _failures(
    request: VerifyRequest, state: RunState, score: Score | None, gain: Gain | None
) -> Iterator[str]:
    """Yield why the verification fails.

    A row without a reply counts as the worst that it could be, so it cannot help to meet a
    threshold.
    """
    if score is None or score.failed == score.n + score.copies:
        yield "No row got a score."
        return
    rows, score_range = state.spec.sizes.val, state.score_range
    has_threshold = request.min_score is not None or request.min_gain is not None
    if (
        has_threshold
        and not state.spec.scoring.bounded
        and (state.evaluations.failures or state.jobs.exhausted)
    ):
        yield "Some rows got no score, and nothing says how low the scores of your own code can be."
        return
    is_partial = score.missing or (gain and gain.n + gain.copies < rows)
    if has_threshold and state.spec.scoring.set_metric and is_partial:
        yield f"Some rows got no reply, and {state.spec.scoring.set_metric} needs them all."
        return
    least_score = (score.score * (rows - score.missing) + score_range.low * score.missing) / rows
    paired = gain.n + gain.copies if gain else 0
    least_gain = ((gain.mean if gain else 0) * paired - score_range.span * (rows - paired)) / rows
    for name, least, threshold, whole in (
        ("score", least_score, request.min_score, not score.missing),
        ("gain", least_gain, request.min_gain, paired == rows),
    ):
        if threshold is not None and least < threshold - ROUNDING:
            gaps = "" if whole else ", with each row that is missing at its worst,"
            yield f"The {name}{gaps} is {figures.mean(least)}, below min_{name} {threshold:g}."


def _too_many_broken(request: VerifyRequest, state: RunState, moved: Changes) -> Iterator[str]:
    """Yield a failure if more rows got worse than `max_broken` allows, or may have."""
    missing = state.spec.sizes.val - moved.rows
    if request.max_broken is not None and moved.broken.count + missing > request.max_broken:
        gaps = f" and {missing:,} could not be compared" if missing else ""
        worse = f"{count(moved.broken.count, 'row')} got worse{gaps}"
        yield f"{worse}, which is more than max_broken {request.max_broken:,}."


def _failed_in_the_run(
    previous: PreviousRun | None, state: RunState, own: CandidateState
) -> Iterator[str]:
    """Yield a failure if the run, with the same model, saw it fail must-pass rows.

    Those are often train rows, which a verification does not score.
    """
    if previous is None or (known := previous.state.population.by_id.get(own.id)) is None:
        return
    spec = previous.state.spec
    is_same = spec.model_names.get("task") == state.spec.model_names.get("task")
    if is_same and (rows := failed(known.outcomes, spec)):
        yield f"It failed {count(len(rows), 'must-pass row')} in the run."


async def _must_pass(view: RunView, own: CandidateState) -> list[str]:
    """Return a failure that names the must-pass rows which the candidate did not pass, if any."""
    if not (rows := unmet(own.outcomes, view.state.spec)):
        return []
    first = await reads.examples(view.run, rows[:_NAMED])
    named = [row.where or repr(clip(row.input, 80)) for row in first]
    more = f" and {len(rows) - _NAMED:,} more" if rows[_NAMED:] else ""
    return [f"{count(len(rows), 'must-pass row')} did not pass: {', '.join(named)}{more}."]


def _verified(state: RunState, candidate: CandidateState) -> Verified:
    return Verified(id=candidate.id, text=candidate.content.text, score=val_score(state, candidate))


def _source(request: VerifyRequest, previous: PreviousRun | None, single_instance: bool) -> str:
    """Describe the rows that were scored."""
    if isinstance(request.data, str | os.PathLike):
        return str(request.data)
    if single_instance or request.data is not None or previous is None:
        return "the one problem" if single_instance else "the given rows"
    return f"the run's {previous.split} rows"
