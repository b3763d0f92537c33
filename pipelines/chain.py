"""A job's Celery chain: mutate, evaluate_shard, promote, migrate."""

from typing import Any

from celery import Celery, chain
from celery.canvas import Signature

from evofleet.pipelines.queue_names import STEP_QUEUES
from evofleet.pipelines.state.jobs import STEPS, Step


def task_name(step: Step) -> str:
    return f"evofleet.{step}"


def sent_to(queue: str) -> dict[str, Any]:
    """Return the options that send a task to `queue`.

    They outrank a host app's routes, even one that matches every task.
    """
    return {"queue": queue, "exchange": "", "routing_key": queue}


def job_chain(app: Celery, run: str, job: int, start: Step) -> "Signature[Any]":
    """Return the chain of a job's steps from `start` on.

    Every option is set here, so that none comes from a host app's settings.
    """
    takes_json = {"json", "application/json"} & set(app.conf.accept_content or ["json"])
    usual = {
        "serializer": "json" if takes_json else app.conf.task_serializer,
        "ignore_result": True,
    }
    steps = [
        Signature(
            task_name(step),
            (run, job),
            options=usual | sent_to(STEP_QUEUES[step]),
            immutable=True,
            app=app,
        )
        for step in STEPS[STEPS.index(start) :]
    ]
    return chain(*steps, app=app)
