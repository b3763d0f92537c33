"""Turning a rollout's episodes into a row's objectives, score and feedback, whatever its kind."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from evofleet.infra.event_loop import all_settled
from evofleet.infra.redaction import redact, without_keys
from evofleet.pipelines.data.candidates import Candidate, CandidateRecord
from evofleet.pipelines.data.examples import Example, split_of
from evofleet.pipelines.data.outcomes import EpisodeTurn, Outcome
from evofleet.pipelines.errors import NoScore
from evofleet.pipelines.scoring.objectives import Unusable, WeightedSum, number, read_result
from evofleet.pipelines.scoring.side_info import as_feedback, bounded
from evofleet.pipelines.text import well_formed
from evofleet.workers.context import TaskContext
from evofleet.workers.evaluation.metrics import apply_metric, check_judge
from evofleet.workers.evaluation.rollout import Episode, Grade, Returned, Rollout, grade_of
from evofleet.workers.user_code.call import reason_of
from evofleet.workers.user_code.returned import read_returned

LATENCY = "$latency"  # an objective in a score-only run: the seconds of the task model's call


@dataclass(frozen=True)
class Evaluation:
    """A candidate's result on one row, ready to be recorded."""

    outcome: Outcome
    output: str = ""
    feedback: str = ""
    info: str = ""  # the dict that the metric or evaluator returned beside its score, in JSON
    seconds: float | None = None
    cached: bool = False
    turns: tuple[EpisodeTurn, ...] = ()


class Scorer:
    """Scores one candidate on the rows of a shard."""

    def __init__(
        self, context: TaskContext, candidate: Candidate, rollout: Rollout, record: CandidateRecord
    ) -> None:
        self._context, self._spec = context, context.lease.spec
        self._candidate, self._rollout = candidate, rollout
        self._record = record

    async def __call__(self, example: Example) -> Evaluation:
        """Roll the row out as often as the run's `samples` says, and return the mean result."""
        if (samples := self._spec.evaluating.samples) == 1:
            result = await self._sample(example, 0)
        else:
            result = _mean(await all_settled(self._sample(example, n) for n in range(samples)))
        if self._checks_judge(example) and (check := await check_judge(self._context, example)):
            return replace(result, outcome=result.outcome.model_copy(update={"judge_check": check}))
        return result

    def _checks_judge(self, example: Example) -> bool:
        """Return whether this is one of the rows that a search scores its seeds on at its start."""
        if example.logged is None or self._record.parents or self._spec.is_score_only:
            return False
        return split_of(example.id) == "val" or example.id in self._record.minibatch

    async def _sample(self, example: Example, sample: int) -> Evaluation:
        episode = await self._rollout.run(example, sample)
        ended, grade = time.monotonic(), episode.grade
        if grade is None:
            grade = await grade_of(apply_metric(self._context, example, episode.output))
        result = await self._score(grade, episode.spend)
        if self._spec.is_score_only and episode.calls and episode.seconds is not None:
            objectives = result.outcome.objectives | {LATENCY: episode.seconds}
            outcome = result.outcome.model_copy(update={"objectives": objectives})
            result = replace(result, outcome=outcome)
        return replace(
            result,
            output=str(episode.output),
            turns=episode.turns,
            feedback=_feedback(result, episode),
            seconds=episode.seconds and episode.seconds + time.monotonic() - ended,
            cached=episode.seconds is None,
        )

    async def _score(self, grade: Grade, spend: dict[str, float]) -> Evaluation:
        """Read a grade's objectives and side information, and make one score of the objectives."""
        if not isinstance(grade, Returned):
            return _failed(grade)
        try:
            measured, table, text = await read_returned(
                _read, grade.value, self._spec.scoring.timeout
            )
            objectives = spend | measured
            score = await self._combine({"length": float(self._candidate.length)} | objectives)
        except Unusable as failure:
            return _failed(failure)
        feedback = text or as_feedback(table, without=self._spec.components)
        if len(measured) > 1:
            parts = ", ".join(f"{name} {value:g}" for name, value in measured.items())
            feedback = f"{feedback} ({parts})".lstrip()
        outcome = Outcome(score=score, objectives=objectives)
        return Evaluation(outcome, feedback=feedback, info=json.dumps(table) if table else "")

    async def _combine(self, objectives: dict[str, float]) -> float:
        """Return the score that the user's `scoring_fn`, or else the weights, give."""
        scoring = self._spec.scoring
        if scoring.function:
            return await self._context.call_and_read(number, scoring.function, objectives)
        return WeightedSum(scoring.weights)(objectives)


def _read(value: object) -> tuple[dict[str, float], dict[str, Any], str]:
    """Return a result's objectives, and its info as a table or else as a text."""
    measured, info = read_result(value)
    objectives = {without_keys(name): score for name, score in measured.items()}
    if isinstance(info, Mapping):
        return objectives, bounded(info, redact), ""
    return objectives, {}, "" if info is None else well_formed(str(info))


def _failed(failure: Unusable | NoScore) -> Evaluation:
    """Return a result with no score. `NoScore` blames the provider, and all else the scorer."""
    if no_score := next((e for e in (failure, failure.__cause__) if type(e) is NoScore), None):
        return Evaluation(Outcome(fault="provider", error=reason_of(no_score) or "no score"))
    return Evaluation(Outcome(fault="scorer", error=reason_of(failure)))


def _feedback(result: Evaluation, episode: Episode) -> str:
    """Return the grade's feedback, with what reflection should also know of the episode."""
    feedback = f"{episode.remark} {result.feedback}".strip() if episode.remark else result.feedback
    if episode.cut_off and result.outcome.score != 1:
        feedback = f"{feedback} The reply was cut off at the token limit.".lstrip()
    for refusal in filter(None, (call.reply.refusal for call in episode.calls)):
        feedback = f"The model refused to answer: {refusal}\n{feedback}".rstrip()
    printed = episode.printed.strip() and f"It printed: {well_formed(episode.printed.strip())}"
    return "\n".join(filter(None, (feedback, printed)))


def _mean(samples: list[Evaluation]) -> Evaluation:
    """Average a row's samples, and keep the trace of the worst, which has the most to teach.

    One sample that failed fails the row.
    """
    if failed := [each for each in samples if each.outcome.score is None]:
        return max(failed, key=lambda each: each.outcome.fault == "scorer")
    outcomes = [each.outcome for each in samples]
    shared = [
        name for name in outcomes[0].objectives if all(name in o.objectives for o in outcomes)
    ]
    outcome = Outcome(
        score=fmean(each.score or 0 for each in outcomes),
        objectives={name: fmean(each.objectives[name] for each in outcomes) for name in shared},
    )
    timed = [each.seconds for each in samples if each.seconds is not None]
    worst = min(samples, key=lambda each: each.outcome.score or 0)
    return replace(
        worst, outcome=outcome, seconds=fmean(timed) if timed else None, cached=not timed
    )
