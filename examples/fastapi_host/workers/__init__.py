"""The service's own Celery app, in a package named `workers`, with evofleet installed."""

import os

from celery import Celery

import evofleet

BROKER_URL = os.environ.get("BROKER_URL", "redis://localhost:6379/1")

celery = Celery("service", broker=BROKER_URL, backend=BROKER_URL)
optimize = evofleet.install(celery, allow_modules=["workers.metrics"])


@celery.task
def summarize(result):
    return {"prompt": result["best"]["text"], "gain": result["gain"]}
