"""A run of the `gepa` package on a priced problem, in one thread, with a modelled clock.

All calls of one step start together, also those of different candidates, and the step lasts until
the last has ended on the provider's slots. GEPA's own code takes no time. It stops after the first
iteration that ends past a limit, so it spends a little more than its budget.
"""

import heapq
from types import SimpleNamespace

import gepa
from gepa.adapters.default_adapter.default_adapter import DefaultAdapter, EvaluationResult
from gepa.strategies.proposal_sampling import PxNSampling
from gepa.strategies.proposal_selection import BestImprovement

from benchmarks.priced.problems import Finish, Problem


def makespan(latencies: list[float], slots: int) -> float:
    """Return the seconds until all calls have ended, where each takes the first free slot."""
    free_at = [0.0] * slots
    for seconds in latencies:
        heapq.heapreplace(free_at, free_at[0] + seconds)
    return max(free_at)


class _Clock:
    """A clock that sends calls, and moves on when a step waits for them."""

    def __init__(self, problem: Problem) -> None:
        self.seconds, self._problem, self._open = 0.0, problem, []

    def send(self, model: str, request: str | list[dict]) -> str:
        messages = [{"role": "user", "content": request}] if isinstance(request, str) else request
        call = self._problem.models.call(model, messages)
        self._open.append(call.seconds)
        return call.text

    def wait(self) -> None:
        self.seconds += makespan(self._open, self._problem.slots)
        self._open.clear()


class _Reflection:
    def __init__(self, clock: _Clock) -> None:
        self._clock = clock

    def __call__(self, request):
        return self.batch_complete([request])[0]

    def batch_complete(self, requests, **_):
        replies = [self._clock.send("reflection", request) for request in requests]
        self._clock.wait()
        return replies


class _Adapter(DefaultAdapter):
    """An adapter that evaluates a step's candidates at once; GEPA's fallback takes them in turn."""

    def __init__(self, clock: _Clock, metric) -> None:
        evaluator = metric and (lambda row, reply: EvaluationResult(*metric(reply, row)))
        super().__init__(lambda messages: clock.send("task", messages), evaluator)
        self._clock = clock

    def evaluate(self, batch, candidate, capture_traces=False):
        return self.batch_evaluate([(candidate, batch)])[0]

    def batch_evaluate(self, items):
        evaluate = super().evaluate
        batches = [evaluate(batch, candidate, True) for candidate, batch in items]
        self._clock.wait()
        return batches


def run(problem: Problem, settings: dict) -> Finish:
    """Run GEPA with `settings`: minibatch, select, pxn, keep_best, or keywords of its own."""
    clock, terms, models, curve, ending = _Clock(problem), problem.terms, problem.models, [], []

    def should_stop(state) -> bool:
        scores = state.program_full_scores_val_set
        gain = problem.gain(state.program_candidates[scores.index(max(scores))]["prompt"])
        if not curve or curve[-1][2] != gain:
            curve.append((clock.seconds, models.dollars, gain))
        limits = {
            "target": (max(scores) + 1e-9, problem.target),
            "max_cost": (models.dollars, terms.dollars),
            "max_seconds": (clock.seconds, terms.seconds),
        }
        ending.extend(name for name, (used, most) in limits.items() if most and used >= most)
        return bool(ending)

    result = gepa.optimize(
        seed_candidate={"prompt": problem.seed_prompt},
        trainset=[row | {"additional_context": {}} for row in problem.world.train],
        valset=[row | {"additional_context": {}} for row in problem.world.val],
        adapter=_Adapter(clock, problem.metric),
        reflection_lm=_Reflection(clock),
        stop_callbacks=[should_stop],
        logger=SimpleNamespace(log=lambda message: None),
        track_best_outputs=False,
        seed=problem.case.seed,
        **_keywords(**settings),
    )
    best, score = result.best_candidate["prompt"], max(result.val_aggregate_scores)
    return Finish(problem.gain(best), score, len(best), clock.seconds, ending[0], curve)


def _keywords(minibatch=None, select="pareto", pxn=None, keep_best=False, **others) -> dict:
    return others | {
        "reflection_minibatch_size": minibatch,
        "candidate_selection_strategy": select,
        "sampling_strategy": PxNSampling(*pxn) if pxn else None,
        "selection_strategy": BestImprovement() if keep_best else None,
    }
