"""The Python API: `optimize`, `aoptimize`, `submit` and `verify`."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

from evofleet.client.blocking import run_blocking
from evofleet.client.options.keywords import Options as Options
from evofleet.client.options.keywords import Rows
from evofleet.client.options.settings import validated
from evofleet.client.runs import control
from evofleet.client.runs.prepare import prepare_run
from evofleet.client.runs.session import Listener, Session
from evofleet.client.verify import VerifyRequest, verification
from evofleet.handle import Run
from evofleet.pipelines.reporting.schemas.report import Verification
from evofleet.pipelines.reporting.schemas.result import Result, Status

Seed = str | Mapping[str, Any]  # a text, a `text` with a `temperature`, or named components


def optimize(
    prompt: Seed | Sequence[Seed] | None = None,
    *,
    progress: Callable[[Status], object] | None = None,
    on_event: Listener | Sequence[Listener] = (),
    **options: Unpack[Options],
) -> Result:
    """Evolve `prompt`, or several seed prompts, and return the best that was found.

    Without a prompt, the reflection model writes one from the train rows. The call blocks, also
    inside a notebook's running loop. `progress` is called from another thread whenever the run
    advances, and `on_event` with each of its events. Ctrl-C stops the run, and the same call with
    its `name` resumes it.

    Raises `BadInput` before anything is spent, `RunFailed` if the run stops on an error, and
    `StackError` if Redis or a process cannot be started.
    """
    return run_blocking(
        Session(prepare_run({"prompt": prompt, **options}), progress, on_event).run()
    )


async def aoptimize(
    prompt: Seed | Sequence[Seed] | None = None,
    *,
    progress: Callable[[Status], object] | None = None,
    on_event: Listener | Sequence[Listener] = (),
    **options: Unpack[Options],
) -> Result:
    """Run `optimize` from async code. Cancelling it stops the run, which can then be resumed."""
    plan = await asyncio.to_thread(prepare_run, {"prompt": prompt, **options})
    return await Session(plan, progress, on_event).run()


def submit(prompt: Seed | Sequence[Seed] | None = None, **options: Unpack[Options]) -> Run:
    """Send a run and its data to a fleet, and return a handle at once.

    The same `name` again makes no second run: it returns the first, and resumes it if it failed.
    """
    plan = prepare_run({"prompt": prompt, **options})
    run_blocking(control.submit(plan))
    return Run(plan.name, redis=plan.redis)


def verify(
    run: str | None = None,
    *,
    prompt: Seed | None = None,
    candidate: str | None = None,
    baseline: Seed | None = None,
    against: str | None = None,
    data: Rows | None = None,
    repeats: int = 1,
    min_score: float | None = None,
    min_gain: float | None = None,
    max_broken: int | None = None,
    **options: Unpack[Options],
) -> Verification:
    """Score a run's best, another `candidate` of it, or a `prompt`, without the cache.

    It is compared row by row with the run's seed, its candidate `against`, or a `baseline`. The
    run's data, model and metric apply unless `data` or the `options` give others. With a list
    as `task_model`, it scores each model, and names the cheapest that meets the thresholds.
    """
    given = {"prompt": prompt, "candidate": candidate, "baseline": baseline, "against": against}
    thresholds = {"min_score": min_score, "min_gain": min_gain, "max_broken": max_broken}
    scored = {"run": run, "data": data, "repeats": repeats}
    request = validated(VerifyRequest, scored | given | thresholds)
    return run_blocking(verification(request, dict(options)))
