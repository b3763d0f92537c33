"""Running the user's code with DSPy's settings, and with stand-ins that meter its models."""

import inspect
import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

from evofleet.infra.event_loop import in_thread
from evofleet.workers.user_code.lm import LM, CallRefused, post

CALL, UNMETERED = "dspy/call", "dspy/unmetered"  # paths of the endpoint


def is_lm(given: Any) -> bool:
    """Return whether this is a `dspy.LM` whose calls can be metered, without importing DSPy."""
    dspy = sys.modules.get("dspy")
    return dspy is not None and type(given) is dspy.LM and isinstance(given.engine, str)


def lms_among(given: Iterable[object]) -> list[Any]:
    """Return the different models among `given` that can be metered."""
    return list({id(each): each for each in given if is_lm(each)}.values())


@dataclass(frozen=True)
class DspyContext:
    """What the user gave to `dspy.configure`, and the models that `endpoint` meters, if any."""

    settings: Mapping[str, Any]
    lms: list[Any]
    endpoint: LM | None

    def call(self, function: Callable[[], object]) -> object:
        """Call a function, sync or async, in this context."""
        with self.entered():
            value = function()
        return self._awaited(value) if inspect.isawaitable(value) else value

    async def _awaited(self, value: Awaitable[object]) -> object:
        with self.entered():
            return await value

    def entered(self) -> AbstractContextManager[object]:
        import dspy

        own = dict(self.settings)
        if self.endpoint:
            own["lm"] = self.metered(own.get("lm") or dspy.settings.lm)
            own["callbacks"] = [*dspy.settings.callbacks, _watcher(self.endpoint)]
        context: AbstractContextManager[object] = dspy.context(**own)
        return context

    def metered(self, lm: Any) -> Any:
        """Return a stand-in for one of `lms` whose calls are metered, or any other model itself."""
        place = next((at for at, each in enumerate(self.lms) if each is lm), None)
        if self.endpoint is None or place is None:
            return lm
        from dspy.clients.backend_selection import CLIENT_KEYS

        given = (lm, place, self.endpoint)
        engines = {"engine": _Engine(*given), "async_engine": _AsyncEngine(*given)}
        return lm.copy(**engines, **dict.fromkeys(CLIENT_KEYS), cache=False, num_retries=0)


@dataclass
class _Engine:
    """A DSPy engine that passes each request to the endpoint, and can do what its model can."""

    lm: Any
    place: int
    endpoint: LM

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("support"):
            raise AttributeError(name)
        return getattr(self.lm, name)

    def complete(self, request: Any) -> Any:
        import dspy
        from dspy._vendor.lm15.serde import request_to_dict, response_from_dict

        body = {"lm": self.place, "request": request_to_dict(request)}
        try:
            return response_from_dict(post(self.endpoint, CALL, body))
        except CallRefused as refusal:
            is_too_long = refusal.code == "context_length_exceeded"
            kind = dspy.ContextWindowExceededError if is_too_long else dspy.LMInvalidRequestError
            raise kind(message=str(refusal), model=self.lm.model) from refusal


class _AsyncEngine(_Engine):
    async def complete(self, request: Any) -> Any:
        return await in_thread(partial(super().complete, request))


def _watcher(endpoint: LM) -> object:
    """Return a DSPy callback that reports each call of a model that has no stand-in."""
    from dspy.utils.callback import BaseCallback

    def on_lm_start(call_id: str, instance: Any, inputs: object) -> None:
        if not isinstance(instance.engine, _Engine):
            post(endpoint, UNMETERED, {"model": str(instance.model)})

    watcher = BaseCallback()
    watcher.on_lm_start = on_lm_start
    return watcher
