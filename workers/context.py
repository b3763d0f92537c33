"""The context that a task works with: its lease, the models and the user's code."""

import json
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, get_args

from evofleet.infra.models.gateway import Answer, Gateway
from evofleet.infra.models.request import Request
from evofleet.infra.models.route import Route
from evofleet.infra.store import reads
from evofleet.infra.store.call_accounting import Meter, OverBudget
from evofleet.infra.store.calls import Kind
from evofleet.infra.store.worker_writes import Lease
from evofleet.pipelines.config.spec import Model, Role
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.descriptions import TOOLS, with_descriptions
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.messages import Message, images_in, message
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.text import clip
from evofleet.workers.row_memory import RowMemory, pieces
from evofleet.workers.user_code.allowlist import Allowlist
from evofleet.workers.user_code.call import call_user, reason_of
from evofleet.workers.user_code.function_models import route_to
from evofleet.workers.user_code.returned import read_returned

T = TypeVar("T")
_ROLES = {
    **dict.fromkeys(("eval", "turn"), "task"),
    **dict.fromkeys(("reflection", "trial"), "reflection"),
    "judgement": "judge",
}

_ABOUT_TOOLS = (TOOLS, "tool_choice", "parallel_tool_calls")


@dataclass(frozen=True)
class TaskContext:
    """What one task of one job may use. `roles` are those of the worker that runs it."""

    lease: Lease
    meter: Meter
    gateway: Gateway
    allowlist: Allowlist
    roles: Sequence[Role] = get_args(Role)
    memory: RowMemory = field(default_factory=RowMemory)

    def request(
        self,
        kind: Kind,
        model: Model,
        messages: list[Message],
        sample: str = "",
        own_texts: tuple[str, ...] = (),
    ) -> Request:
        """Build a model request. Requests that differ in `sample` do not share a cached reply."""
        limits = self.lease.spec.limits
        capped = limits.max_cost is not None
        # No reply is shared with other runs: nothing shows that a function is the one that they
        # had, and a score-only run must evaluate afresh.
        if model.function or self.lease.spec.is_score_only:
            sample = f"{self.lease.birth.decode()}/{sample}"
        # Test has no evaluations to spare for a reply that must be asked for again.
        is_tight = limits.max_evals and self.lease.job.purpose == "test"
        series = self.lease.birth.decode() if capped and not is_tight else ""
        return Request(kind, model, messages, capped, sample, series, own_texts=own_texts)

    async def ask(self, kind: Kind, model: Model | None, text: str, sample: str = "") -> Answer:
        """Send a model one user message."""
        assert model is not None
        return await self.send(self.request(kind, model, [message("user", text)], sample))

    async def send(self, request: Request, route: Route | None = None) -> Answer:
        """Send a request through the cache, the budget, the rate limits and the retries."""
        route = route or await self.route(request.model)
        for url in images_in(request.messages) if route.transport == "litellm" else ():
            self.allowlist.check_image(url)
        answer = await self.gateway.ask(request, route, self.meter)
        if read := answer.reply.truncated_at:
            role = _ROLES[request.kind]
            remedy = "Its requests are now shorter, and show less. " * (role == "reflection")
            await self.lease.warn(
                f"truncation of {role}",
                f"The {role} model's server read only {read:,} tokens of a request of "
                f"{request.size:,} bytes. {remedy}Raise the server's context length; Ollama's "
                "is OLLAMA_CONTEXT_LENGTH.",
            )
        return answer

    async def route(self, model: Model) -> Route:
        """Return the way to reach a model, which may be a function of the user's."""
        if model.function:
            return route_to(self.allowlist.load(model.function), model)
        return await self.gateway.routes.of(model)

    def task_model(self, candidate: Candidate, example: Example | None = None) -> Model | None:
        """Return the run's task model, if it has one, with the parameters for this evaluation.

        Those hold the row's own tools, and the candidate's temperature and descriptions.
        """
        if (model := self.lease.spec.task_model) is None:
            return None
        params = model.params | candidate.params
        if example and example.tools:
            params[TOOLS] = json.loads(example.tools)
            if not params[TOOLS]:  # providers refuse an empty list, and these without one
                params = {name: v for name, v in params.items() if name not in _ABOUT_TOOLS}
        return model.model_copy(update={"params": with_descriptions(params, candidate.components)})

    async def each_row(self, rows: Sequence[str]) -> AsyncIterator[Example]:
        """Yield these rows, and load only a few large ones at a time."""
        for group, _ in pieces(await self.memory.sizes(self.lease, rows)):
            for example in await reads.examples(self.lease.run, group):
                yield example

    async def texts_of(self, rows: Sequence[str]) -> list[Example]:
        """Return these rows without their columns and messages, which may hold images."""
        lean = {"row": "{}", "chat": None}
        return [example.model_copy(update=lean) async for example in self.each_row(rows)]

    def as_given(self, candidate: Candidate) -> Any:
        """Return a candidate in the form that the user gave the seed: a text or a dict."""
        return dict(candidate.components) if self.lease.spec.components else candidate.text

    async def call(self, name: str, *arguments: object) -> object:
        """Call the user's function of this name, under `metric_timeout`."""
        seconds = self.lease.spec.scoring.timeout
        return await call_user(self.allowlist.load(name), *arguments, seconds=seconds)

    async def call_and_read(self, read: Callable[[object], T], name: str, *arguments: object) -> T:
        """Call the user's function, and return what `read` makes of its result."""
        value = await self.call(name, *arguments)
        return await read_returned(read, value, self.lease.spec.scoring.timeout)

    async def warn_of(self, name: str, failure: Unusable) -> str:
        """Warn the user, once, that this code of theirs fails. Return the reason in one line."""
        reason = reason_of(failure)
        await self.lease.warn(f"failure of {name}", f"{name} failed: {reason}")
        return f"{name} failed: {clip(reason.splitlines()[-1], 300)}"

    async def report_over_budget(self, refusal: OverBudget) -> None:
        """Record that the budget refused a call, and warn if its ceiling was a large part of it."""
        limit = self.lease.spec.limits.max_cost
        if refusal.limit == "max_cost" and limit and refusal.ceiling > limit / 10:
            role = _ROLES[refusal.kind]
            await self.lease.warn(
                f"ceiling of {role}",
                f"One {role} call may cost up to ${refusal.ceiling:.4g}, more than max_cost had "
                f"left for it. A lower max_tokens for the {role} model lets the run use more.",
            )
        await self.lease.budget_exhausted(refusal.limit)
