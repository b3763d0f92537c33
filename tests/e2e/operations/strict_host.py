"""A host whose every setting differs from what evofleet would choose."""

import asyncio
import os

from celery import Celery

import evofleet

URL = os.environ["BROKER_URL"]
app = Celery("strict", broker=URL, backend=URL, set_as_current=False)
app.conf.update(
    task_serializer="msgpack",
    result_serializer="msgpack",
    accept_content=["msgpack"],
    task_default_queue="host",
    task_routes={"*": {"queue": "host", "routing_key": "host"}},
    task_acks_late=True,
    task_default_rate_limit="1/m",
    task_track_started=True,
)
optimize = evofleet.install(app)


@app.task(rate_limit=0)
def name_of(result):
    """Return the name, which needs a thread free of anyone else's event loop."""
    return asyncio.run(asyncio.sleep(0, result["run"]))


@app.task(rate_limit=0)
def names_of(results):
    return sorted(result["run"] for result in results)


if folder := os.environ.get("BEAT_DATA"):
    nightly = {"prompt": "Route it.", "train": f"{folder}/train.jsonl", "name": "nightly"}
    nightly |= {"task_model": "openai/task", "max_rounds": 1}
    app.conf.beat_schedule = {"n": {"task": "evofleet.optimize", "schedule": 1, "kwargs": nightly}}
