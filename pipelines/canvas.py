"""A job as a Celery chain: mutate, evaluate_shard, promote, migrate."""

from typing import Any

from celery import Celery, chain
from celery.canvas import Signature

from evofleet.pipelines.jobs import STEPS, Step

QUEUE = "evofleet"


def task_name(step: Step) -> str:
    return f"evofleet.{step}"


def job_chain(app: Celery, run: str, job: int, start: Step) -> "Signature[Any]":
    """The steps from `start` on. Every option is set here, so none comes from a host's app."""
    options = {"queue": QUEUE, "serializer": "json", "ignore_result": True}
    steps = [
        Signature(task_name(step), (run, job), options=options, immutable=True, app=app)
        for step in STEPS[STEPS.index(start) :]
    ]
    return chain(*steps, app=app)
