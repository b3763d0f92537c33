"""A run of evofleet on a priced problem with Redis, Celery and HTTP, in real time.

It is the cross-check of the virtual clock. The setting `speed` divides the latencies and so
magnifies the stack's own overhead: trust the seconds only up to 5.
"""

import os
import tempfile
import time
from dataclasses import replace
from unittest.mock import patch

import evofleet
from benchmarks.priced.problems import Finish, Problem
from benchmarks.priced.run_evofleet import finish_of, options_of
from evofleet.testing import SETTINGS, Provider, Request, Response, World


def run(problem: Problem, settings: dict) -> Finish:
    """Run evofleet in local mode with `settings`: options, and `speed`."""
    options = options_of(problem) | settings
    speed = options.pop("speed", 5)

    def answer(request: Request) -> Response:
        body = request.body
        call = problem.models.call(body["model"], body["messages"], body.get("temperature"))
        read, written = call.input_tokens, call.output_tokens
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        }
        return Response(call.text, call.seconds / speed, body={"usage": usage})

    # The provider takes only its slots from this world, as `answer` replies to every request.
    slots = World(replace(SETTINGS["quick"], slots=problem.slots))
    with (
        tempfile.TemporaryDirectory() as home,  # an empty cache
        patch.dict(os.environ, EVOFLEET_HOME=home),
        Provider(slots, script=answer) as provider,
    ):
        limit = options["max_seconds"] and options["max_seconds"] / speed
        result = evofleet.optimize(**options | {"api_base": provider.url, "max_seconds": limit})
        seconds = (time.time() - provider.stats.first_request) * speed
    return finish_of(problem, result, seconds, curve=[])
