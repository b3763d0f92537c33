"""What a worker lets a run make it do. A run comes from anyone who can write to Redis."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import urlsplit

from evofleet.infra import user_code
from evofleet.pipelines.errors import BadInput


class Trust(Protocol):
    def load(self, name: str) -> Any: ...

    def check_endpoint(self, url: str) -> None: ...


@dataclass(frozen=True)
class Allowlist:
    """A fleet's worker imports from these modules, and sends its API keys to these hosts."""

    modules: tuple[str, ...] = ()
    endpoints: tuple[str, ...] = ()

    def load(self, name: str) -> Any:
        module, _, attribute = name.partition(":")
        if self._allows(module) and attribute.isidentifier():
            loaded = user_code.load(name)
            # What an allowed module merely imported, as `from os import system`, is not its own.
            if self._allows(getattr(loaded, "__module__", None) or ""):
                return loaded
        raise BadInput(
            f"this worker may not load {name}. It needs a top-level name of a module that "
            "it was started with, as --allow-module"
        )

    def check_endpoint(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.hostname not in self.endpoints and parts.netloc not in self.endpoints:
            raise BadInput(
                f"this worker may not call {url}; start it with --allow-endpoint {parts.netloc}"
            )

    def _allows(self, module: str) -> bool:
        return any(f"{module}.".startswith(f"{allowed}.") for allowed in self.modules)


@dataclass(frozen=True)
class OwnRun:
    """The embedded worker serves only the command that started it, which hands it the code."""

    code: Mapping[str, object]

    def load(self, name: str) -> Any:
        if name not in self.code:
            raise BadInput(f"this worker was not given {name}")
        return self.code[name]

    def check_endpoint(self, url: str) -> None:
        """The user chose it, and the keys are the user's own."""
