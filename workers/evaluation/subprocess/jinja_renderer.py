"""Renders Jinja in subprocesses, where a runaway template can hold up nothing else."""

from collections.abc import Mapping
from functools import partial

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.jinja import SECONDS, TOO_SLOW, BadTemplate
from evofleet.pipelines.data.messages import Message
from evofleet.workers.evaluation.subprocess.pool import NoAnswer, ProcessPool, TooSlow
from evofleet.workers.evaluation.subprocess.pool_functions import rendering
from evofleet.workers.evaluation.subprocess.run_queues import in_queue_of

# A render's own deadline comes first, and spares the process, unless it is inside a call into C.
_POOL = ProcessPool(rendering, 2 * SECONDS, memory_mb=512)


async def request_of(candidate: Candidate, example: Example, run: str) -> list[Message]:
    """Return the candidate's request for a row, and keep Jinja off the event loop."""
    if candidate.syntax != "jinja":
        return candidate.request(example)
    return await in_queue_of(run, partial(candidate.request, example, render))


def render(text: str, values: Mapping[str, object]) -> str:
    """Render `text` under limits of time and memory, and raise `BadTemplate` if that fails."""
    try:
        answer: dict[str, str] = _POOL.call(text, values)
    except NoAnswer as error:
        raise BadTemplate(TOO_SLOW if isinstance(error, TooSlow) else str(error)) from None
    if "error" in answer:
        raise BadTemplate(answer["error"])
    return answer["text"]
