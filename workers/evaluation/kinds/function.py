"""One candidate's evaluator, of whichever kind, for the rows of a shard."""

import asyncio
import inspect
import json
import reprlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any, cast

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.redaction import redact
from evofleet.infra.store import reads
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import OBJECT, VALUE, Example, split_of
from evofleet.pipelines.scoring.opt_state import OptState
from evofleet.pipelines.text import clip, well_formed
from evofleet.workers.context import TaskContext
from evofleet.workers.evaluation.batcher import Batcher
from evofleet.workers.evaluation.subprocess.runner import SubprocessRunner
from evofleet.workers.user_code import dspy_bridge, gepa_bridge
from evofleet.workers.user_code.attachments import DSPY_SETTINGS, OBJECTS
from evofleet.workers.user_code.call import call_user
from evofleet.workers.user_code.stdout_capture import CapturedOutput

BATCHED = ("batch_evaluator", "adapter")


class Evaluator:
    def __init__(self, context: TaskContext, candidate: Candidate) -> None:
        self._context, self._spec, self._candidate = context, context.lease.spec, candidate
        self._batcher = Batcher(self._batch)
        self._alone = asyncio.Lock() if self._spec.evaluating.serial else nullcontext()

    async def __call__(self, example: Example, printed: CapturedOutput) -> object:
        """What the user's code returned. Raises `Unusable` or `NoScore`."""
        scoring, allowlist = self._spec.scoring, self._context.allowlist
        if scoring.kind in BATCHED:
            return await self._batcher.submit((example, printed))
        candidate, given = self._context.as_given(self._candidate), self._as_given(example)
        if scoring.kind == "command":
            question = {"candidate": candidate, "example": given}
            return await self._confined(1, printed).command(scoring.command, question)
        function = allowlist.load(scoring.name)
        if scoring.program:
            program = (
                allowlist.load(scoring.program),
                function,
                allowlist.attachment(DSPY_SETTINGS),
            )
            call = partial(dspy_bridge.evaluate, *program, candidate, given, _is_traced(example))
            return await self._run(call, 1, printed)
        state = {"opt_state": await self._state(example)} if _wants(function, "opt_state") else {}
        alone = self._spec.one_problem and _takes(function, candidate, **state)
        return await self._run(partial(function, candidate, *[given][alone:], **state), 1, printed)

    async def _batch(self, items: list[tuple[Example, CapturedOutput]]) -> list[object]:
        scoring, examples = self._spec.scoring, [example for example, _ in items]
        function, candidate = self._context.allowlist.load(scoring.name), self._candidate
        given = list(map(self._as_given, examples))
        if scoring.kind == "adapter":
            traced = any(map(_is_traced, examples))
            call = partial(gepa_bridge.evaluate, function, candidate.components, given, traced)
        else:
            call = partial(function, [(self._context.as_given(candidate), each) for each in given])
        if scoring.wants_states and _wants(function, "opt_states"):
            call = partial(call, opt_states=[await self._state(each) for each in examples])
        printed = CapturedOutput()
        try:
            async with self._alone:
                results = await self._run(call, len(items), printed)
            if scoring.kind == "adapter" and (trouble := gepa_bridge.lack_of_records(results)):
                await self._context.lease.warn("records", clip(well_formed(redact(trouble)), 1000))
            return _one_each(results, len(items), scoring.name)
        finally:
            for _, own in items:
                own.add(printed.text)

    async def _run(self, call: Callable[[], object], rows: int, printed: CapturedOutput) -> object:
        if self._spec.evaluating.isolate:
            return await self._confined(rows, printed).call(call)
        return await call_user(call, seconds=rows * self._spec.scoring.timeout, printed=printed)

    def _confined(self, rows: int, printed: CapturedOutput) -> SubprocessRunner:
        seconds = rows * self._spec.scoring.timeout
        return SubprocessRunner(seconds, self._spec.evaluating.memory_mb, printed)

    def _as_given(self, example: Example) -> Any:
        columns = example.columns
        if OBJECT in columns:
            return self._context.allowlist.attachment(OBJECTS)[columns[OBJECT]]
        return columns.get(VALUE, columns)

    async def _state(self, example: Example) -> OptState:
        problem = reads.problem_of(self._spec, example.id)
        return OptState(
            [
                {
                    "score": score,
                    "side_info": json.loads(trace.info) if trace.info else trace.feedback,
                }
                for score, trace in await reads.best_results(self._context.lease.run, problem)
            ]
        )


def _is_traced(example: Example) -> bool:
    return split_of(example.id) == "train"


def _wants(function: Callable[..., object], parameter: str) -> bool:
    return parameter in inspect.signature(function).parameters


def _takes(function: Callable[..., object], *arguments: object, **named: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **named)
    except TypeError:
        return False
    return True


def _one_each(value: object, pairs: int, name: str) -> list[object]:
    """With a wrong count no result can be matched to its pair, so the run stops."""
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    results = list(cast(Iterable[object], value)) if several else None
    if results is None or len(results) != pairs:
        got = reprlib.repr(value) if results is None else f"{len(results)} results"
        problem = f"{name} returned {got} for {pairs} pairs. It must return one for each, in order"
        raise CallFailed("fatal", problem)
    return results
