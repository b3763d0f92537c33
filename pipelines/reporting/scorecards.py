"""Each candidate's public record, and the lists of them in a result."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from pydantic import JsonValue

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.descriptions import with_descriptions
from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.reporting.schemas.result import FrontierPrompt, GridPrompt, Prompt, Score
from evofleet.pipelines.state.archive import Archive
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.stats import intervals, set_metrics
from evofleet.pipelines.stats.score_range import ROUNDING, ScoreRange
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
    content = candidate.content
    slot, means = state.spec.input_slot, objectives(candidate)
    is_prompt = not state.spec.scoring.is_evaluator
    usage = means if is_prompt or state.spec.has_episodes else {}  # or they are the user's own
    return Prompt(
        id=candidate.id,
        text=content.prompt if is_prompt else content.text,
        components=content.components,
        context=list(state.spec.context),
        examples=content.turns(),
        placeholder=slot if slot in content.variables else None,
        template=content.template,
        params=params_of(state, content),
        length=content.length,
        strategy=candidate.strategy,
        val=val_score(state, candidate),
        test=score_on(state, candidate, test, of=state.spec.sizes.test),
        objectives=means,
        must_pass_failures=state.archive.unmet(candidate),
        tokens_per_1000=round(1000 * usage.get("tokens", 0)) or None,
        cost_per_1000=round(1000 * usage["cost"], 9) if "cost" in usage else None,
    )


def params_of(state: RunState, content: Candidate) -> dict[str, JsonValue]:
    """Return the task model's parameters that a candidate was scored with, tools included."""
    model = state.spec.task_model
    own = {} if state.lifecycle.takes_temperature is False else content.params
    return with_descriptions(model.params if model else {}, content.components) | own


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
        each: (leads.get(each, 0), each in shortest)
        for each in _best_first(
            state.archive,
            [each for each in archive.candidates if each in leads or each in shortest],
        )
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
    texts = [each for each in archive.candidates if each.strategy != TEMPERATURE]
    variants = [each for each in archive.candidates if each.strategy == TEMPERATURE]
    finalists = [
        each
        for each in state.lifecycle.finalists or ()
        if each.proposals[TEMPERATURE] and each not in variants
    ]
    stages = (texts, finalists + variants) if state.spec.search.staged else ([], [])
    first, second = (frontier_of(state, archive.part(candidates)) for candidates in stages)
    return first, second


def grid_of(state: RunState) -> list[GridPrompt]:
    """Return the best candidate of each cell of the diversity grid, best first."""
    elites = _best_first(state.archive, list(state.archive.grid().values()))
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
        for candidate in _best_first(state.archive, archive.candidates)
        if archive.quality(candidate) >= floor
        and archive.unmet(candidate) <= archive.unmet(archive.best)
        and candidate.content.tokens <= options.compress_tokens
    ]
    shortest = min(fitting, key=lambda candidate: candidate.content.length, default=None)
    return prompt_of(state, shortest) if shortest else None


def _best_first(archive: Archive, candidates: list[CandidateState]) -> list[CandidateState]:
    scored = [candidate for candidate in candidates if answered(archive.rows, candidate)]
    return sorted(scored, key=lambda candidate: -archive.quality(candidate))


def score_on(
    state: RunState, candidate: CandidateState, rows: Sequence[str], of: int
) -> Score | None:
    """Return a candidate's score on `rows` with its interval, or None if no row was answered.

    `of` is the size of the whole split, from which the missing rows are counted.
    """
    counted = answered(rows, candidate)
    if not counted:
        return None
    pair = (candidate, _counterpart(state, candidate))
    lowest, outcomes = (
        failure_score(state.score_range, *pair),
        [candidate.outcomes[row] for row in counted],
    )
    scores = [lowest if each.score is None else each.score for each in outcomes]
    sizes = Counter(candidate.outcomes[row].copy_of or row for row in counted).values()
    value = fmean(scores)
    if metric := state.archive.set_metric:
        value = state.archive.score_on(candidate, counted)
        low, high = set_metrics.interval(value, *set_metrics.estimate(metric, [outcomes]), 0)
    elif state.is_deterministic:
        low = high = scores[0]
    elif state.spec.one_problem and len(scores) > 1 and not _is_pass_or_fail(scores):
        low, high = intervals.repeats_interval(scores, noise_of({candidate: scores}))
    else:
        extremes = intervals.extremes_of([*scores, *_scores_of(*pair)])
        low, high = intervals.mean_interval(scores, extremes, intervals.effective_rows(sizes))
    return Score(
        score=value,
        n=len(sizes),
        low=low,
        high=high,
        failed=sum(each.score is None for each in outcomes),
        missing=of - len(scores),
        copies=len(scores) - len(sizes),
    )


def failure_score(score_range: ScoreRange, *pair: CandidateState) -> float:
    """Return what a row counts as that the scorer failed on: the lowest score.

    Below 0, only the pair's own scores lower it, so that another candidate's outlier does not.
    """
    return max(score_range.low, min([0, *_scores_of(*pair)]))


def noise_of(repeats: Mapping[CandidateState, Sequence[float]]) -> float:
    """Return the furthest that two repeats of one candidate lie apart.

    Where these all agree, its repeats on train are asked. Scores of 0 and 1 are passes and
    failures, which may agree by chance.
    """
    everywhere = [_scores_of(candidate) or [0] for candidate in repeats]
    for samples in (repeats.values(), everywhere):
        if noise := max(max(scores) - min(scores) for scores in samples):
            return noise
    return float(all(scores[0] in (0, 1) for scores in repeats.values()))


def _is_pass_or_fail(scores: Sequence[float]) -> bool:
    return len(set(scores)) == 2 < len(scores) or set(scores) <= {0, 1}


def _counterpart(state: RunState, candidate: CandidateState) -> CandidateState:
    """Return the one that a candidate is compared with: the seed, or for that the best."""
    pair = state.population.seeds if state.spec.is_score_only else (state.baseline, state.best)
    return next((each for each in pair if each and each is not candidate), candidate)


def _scores_of(*candidates: CandidateState) -> list[float]:
    scores = (outcome.score for each in candidates for outcome in each.outcomes.values())
    return [score for score in scores if score is not None]


def objectives(candidate: CandidateState) -> dict[str, float]:
    """Return the mean of each of a candidate's objectives over its val rows."""
    values = defaultdict(list)
    for row in val_rows(candidate):
        for name, value in candidate.outcomes[row].objectives.items():
            values[name].append(value)
    return {name: fmean(each) for name, each in values.items()}
