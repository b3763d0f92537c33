"""This module builds each candidate's public record, and the lists of them in a result."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.data.messages import placeholders
from evofleet.pipelines.reporting.schemas.result import FrontierPrompt, GridPrompt, Prompt, Score
from evofleet.pipelines.state.archive import Archive
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.stats.intervals import mean_interval
from evofleet.pipelines.stats.score_range import ROUNDING
from evofleet.pipelines.strategies import TEMPERATURE


def val_rows(candidate: CandidateState) -> tuple[str, ...]:
    """Return the val rows that a candidate has finished without a gap.

    Rows after a gap do not count: slow rows are often the hard ones, so the mean would be biased.
    """
    return first_rows("val", candidate.prefix["val"])


def val_score(state: RunState, candidate: CandidateState) -> Score | None:
    return score_on(state, candidate, val_rows(candidate), of=state.spec.sizes.val)


def prompt_of(state: RunState, candidate: CandidateState, test: Sequence[str] = ()) -> Prompt:
    """Return a candidate's public record, with its scores on val and on the rows `test`."""
    content, model = candidate.content, state.spec.task_model
    if state.lifecycle.takes_temperature is False:
        content = content.with_temperature(None)
    slot = state.spec.input_slot
    return Prompt(
        id=candidate.id,
        text=content.text,
        components=content.components,
        context=list(state.spec.context),
        examples=content.turns(),
        placeholder=slot if slot in placeholders(content.text) else None,
        params=(model.params if model else {}) | content.params,
        length=content.length,
        strategy=candidate.strategy,
        val=val_score(state, candidate),
        test=score_on(state, candidate, test, of=state.spec.sizes.test),
        objectives=objectives(candidate),
    )


def frontier_candidates(
    state: RunState, archive: Archive
) -> dict[CandidateState, tuple[int, bool]]:
    """Return the candidates on the per-example or the length frontier, best first.

    Each maps to the number of val rows that it leads on, and whether no shorter one is as good.
    """
    if not archive.candidates:
        return {}
    leads, shortest = (
        archive.example_frontier(),
        set(archive.length_frontier()),
    )
    return {
        m: (leads.get(m, 0), m in shortest)
        for m in _best_first(state, [m for m in archive.candidates if m in leads or m in shortest])
    }


def frontier_of(state: RunState, archive: Archive) -> list[FrontierPrompt]:
    return [
        FrontierPrompt(**dict(prompt_of(state, candidate)), leads=leads, shortest=shortest)
        for candidate, (leads, shortest) in frontier_candidates(state, archive).items()
    ]


def stage_frontiers(state: RunState) -> tuple[list[FrontierPrompt], list[FrontierPrompt]]:
    """Return the frontiers of the text stage and of the temperature stage.

    Both are empty unless the run is staged.
    """
    archive = state.archive
    texts = [m for m in archive.candidates if m.strategy != TEMPERATURE]
    variants = [m for m in archive.candidates if m.strategy == TEMPERATURE]
    finalists = [
        m for m in state.lifecycle.finalists or () if m.proposals[TEMPERATURE] and m not in variants
    ]
    stages = (texts, finalists + variants) if state.spec.search.staged else ([], [])
    first, second = (frontier_of(state, archive.part(candidates)) for candidates in stages)
    return first, second


def grid_of(state: RunState) -> list[GridPrompt]:
    """Return the best candidate of each cell of the diversity grid, best first."""
    elites = _best_first(state, list(state.archive.grid().values()))
    return [
        GridPrompt(**dict(prompt_of(state, candidate)), cell=candidate.cell) for candidate in elites
    ]


def compressed(state: RunState) -> Prompt | None:
    """Return the shortest archived prompt that is within tolerance of the best and within the token
    limit, or None if there is none or compression is off.
    """
    archive, options = state.archive, state.spec.proposing
    if not options.compress_every or archive.best is None or archive.best is not state.best:
        return None
    floor = archive.quality(archive.best) - options.compress_tolerance - ROUNDING
    fitting = [
        candidate
        for candidate in _best_first(state, archive.candidates)
        if archive.quality(candidate) >= floor
        and candidate.content.tokens <= options.compress_tokens
    ]
    shortest = min(fitting, key=lambda candidate: candidate.content.length, default=None)
    return prompt_of(state, shortest) if shortest else None


def _best_first(state: RunState, candidates: list[CandidateState]) -> list[CandidateState]:
    scored = [candidate for candidate in candidates if answered(state.archive.rows, candidate)]
    return sorted(scored, key=lambda candidate: -state.archive.quality(candidate))


def score_on(
    state: RunState, candidate: CandidateState, rows: Sequence[str], of: int
) -> Score | None:
    """Return a candidate's mean on `rows` with its interval, or None if no row was answered.

    `of` is the size of the whole split, from which the missing rows are counted.
    """
    counted = answered(rows, candidate)
    if not counted:
        return None
    scores = state.score_range.values(candidate.outcomes, counted)
    low, high = (
        (scores[0],) * 2
        if state.is_deterministic
        else mean_interval(scores, state.evaluations.extremes)
    )
    failed = sum(candidate.outcomes[row].score is None for row in counted)
    n = len(scores)
    return Score(score=fmean(scores), n=n, low=low, high=high, failed=failed, missing=of - n)


def objectives(candidate: CandidateState) -> dict[str, float]:
    """Return the mean of each of a candidate's objectives over its val rows."""
    values = defaultdict(list)
    for row in val_rows(candidate):
        for name, value in candidate.outcomes[row].objectives.items():
            values[name].append(value)
    return {name: fmean(each) for name, each in values.items()}
