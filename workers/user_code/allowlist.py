"""The allowlist: the code that a worker may load and the hosts that it may call for a run.

A fleet needs one because a run comes from anyone who can write to Redis.
"""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self
from urllib.parse import urlsplit

from evofleet.infra import user_code
from evofleet.infra.models.options import checked_endpoint, checked_params
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.errors import BadInput
from evofleet.workers.user_code.module_source import surely_lacks

if TYPE_CHECKING:
    from evofleet.infra.models.route import Route

# litellm has hundreds of other parameters, and some name hosts, regions, proxies or files.
GENERATION_PARAMS = {
    *("temperature", "top_p", "top_k", "min_p", "seed", "stop", "logit_bias"),
    *("max_tokens", "max_completion_tokens", "logprobs", "top_logprobs"),
    *("frequency_penalty", "presence_penalty", "repetition_penalty"),
    *("reasoning_effort", "thinking", "verbosity", "response_format", "safety_settings"),
    *("tools", "tool_choice", "parallel_tool_calls"),
    *("user", "service_tier", "prompt_cache_key", "drop_params", "extra_body"),
}


class Allowlist(Protocol):
    """What a worker permits a run. Each method raises `BadInput` for what is not allowed."""

    guards_keys: ClassVar[bool]  # whether runs come from others than the owner of the API keys

    def load(self, name: str) -> Any:
        """Return the user's function or object of this name."""

    def attachment(self, name: str) -> Mapping[str, Any]:
        """Return the objects that came with the run under a name from `attachments`."""

    def check_model(self, model: Model, route: "Route") -> None: ...

    def check_command(self, command: Sequence[str]) -> None: ...

    def check_image(self, url: str) -> None: ...


@dataclass(frozen=True)
class FleetAllowlist:
    """The modules, endpoints and commands that a fleet worker's operator has allowed."""

    guards_keys: ClassVar[bool] = True
    modules: tuple[str, ...] = ()
    endpoints: tuple[str, ...] = ()
    commands: tuple[tuple[str, ...], ...] = ()
    # The preflight loads in a thread. Later look-ups are on the event loop, and must run no code.
    _loaded: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(
        cls,
        modules: Iterable[str] | None,
        endpoints: Iterable[str] | None,
        commands: Iterable[str] | None = None,
    ) -> Self:
        """Build an allowlist. An argument that is None comes from its environment variable."""
        if commands is None:
            commands = os.environ.get("EVOFLEET_ALLOW_COMMANDS", "")
        lines = commands.splitlines() if isinstance(commands, str) else commands
        try:
            allowed = tuple(tuple(shlex.split(line)) for line in lines)
        except ValueError as error:
            raise BadInput(f"an allowed command cannot be read: {error}") from error
        return cls(_names(modules, "MODULES"), _names(endpoints, "ENDPOINTS"), allowed)

    def attachment(self, name: str) -> Mapping[str, Any]:
        """Return nothing, since no Python object travels to a fleet."""
        return {}

    def check_command(self, command: Sequence[str]) -> None:
        if tuple(command) not in self.commands:
            line = shlex.quote(shlex.join(command))
            raise BadInput(
                f"this worker may not run it. Its operator can give --allow-command {line}"
            )

    def check_image(self, url: str) -> None:
        """Check an image's host, since for some providers litellm fetches the image itself."""
        try:
            if not url.startswith("data:"):
                self._check_endpoint(checked_endpoint(url.partition("?")[0]))
        except ValueError as error:
            raise BadInput(f"an image: {error}") from error

    def load(self, name: str) -> Any:
        """Import `module:attribute`, if it is defined at the top level of an allowed module."""
        if name in self._loaded:
            return self._loaded[name]
        module, _, attribute = name.partition(":")
        is_program = "__main__" in module.split(".")[1:]  # importing it would run it
        if self._allows(module) and attribute.isidentifier() and not is_program:
            if surely_lacks(module, attribute):
                raise BadInput(
                    f"cannot load {name}: module {module!r} has no attribute {attribute!r}"
                )
            loaded = user_code.load(name)
            # What an allowed module merely imported, as `from os import system`, is not its own.
            if self._allows(getattr(loaded, "__module__", None) or ""):
                return self._loaded.setdefault(name, loaded)
        raise BadInput(
            f"this worker may not load {name}. It needs a top-level name of a module that "
            "its operator allowed, with --allow-module"
        )

    def check_model(self, model: Model, route: "Route") -> None:
        """Check that a model sends the worker's API keys only to allowed places.

        The submitter's own checks are made again, as it may have skipped them.
        """
        if route.transport == "function":  # `load` has allowed it
            return
        try:
            checked_params(model.params)
            if model.api_base:
                self._check_endpoint(checked_endpoint(model.api_base))
        except ValueError as error:
            raise BadInput(f"{model.name}: {error}") from error
        if unknown := sorted(model.params.keys() - GENERATION_PARAMS):
            raise BadInput(f"a fleet passes the parameter {unknown[0]} only inside extra_body")
        if "://" in model.name:
            raise BadInput(f"a fleet takes no URL in the name of a model, as in {model.name}")
        # For want of a provider's own key, litellm may send it the one for OpenAI.
        chosen = model.api_base or route.endpoint or route.has_key or route.provider == "openai"
        if not chosen and route.provider not in self.endpoints:
            raise BadInput(
                f"this worker has no {route.provider.upper()}_API_KEY for {model.name}. If it "
                f"signs in another way, its operator can give --allow-endpoint {route.provider}"
            )

    def _check_endpoint(self, url: str) -> None:
        parts = urlsplit(url)
        names = (parts.hostname, parts.netloc.lower(), f"{parts.scheme}://{parts.netloc.lower()}")
        for allowed in (entry.lower().rstrip("/") for entry in self.endpoints):
            if allowed in names or allowed == url.lower():
                return
        raise ValueError(
            f"this worker may not call {url}. Its operator can give --allow-endpoint {parts.netloc}"
        )

    def _allows(self, module: str) -> bool:
        return any(f"{module}.".startswith(f"{allowed}.") for allowed in self.modules)


def _names(given: Iterable[str] | None, kind: str) -> tuple[str, ...]:
    """Split a list of names at commas and spaces. None reads `EVOFLEET_ALLOW_<kind>`."""
    if given is None:
        given = os.environ.get(f"EVOFLEET_ALLOW_{kind}", "")
    return tuple((given if isinstance(given, str) else ",".join(given)).replace(",", " ").split())


@dataclass(frozen=True)
class LocalAllowlist:
    """The allowlist of local mode, where a worker serves only the command that started it.

    That command hands it the user's code, by name.
    """

    guards_keys: ClassVar[bool] = False
    code: Mapping[str, object]

    def load(self, name: str) -> Any:
        if name not in self.code:
            raise BadInput(f"this worker was not given {name}")
        return self.code[name]

    def check_model(self, model: Model, route: "Route") -> None:
        """Allow any model: the user chose it, and the keys are the user's own."""

    def check_command(self, command: Sequence[str]) -> None:
        """Allow any command: the user chose it."""

    def check_image(self, url: str) -> None:
        """Allow any image: the user chose it."""

    def attachment(self, name: str) -> Any:
        return self.code.get(name, {})
