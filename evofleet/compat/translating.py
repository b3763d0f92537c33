"""What the translations share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from evofleet.pipelines.data.messages import Message
from evofleet.pipelines.errors import BadOption


def refuse(given: Mapping[str, object], harmless: Mapping[str, tuple[object, ...]]) -> None:
    """Unless each argument is off, or has a value that asks for nothing that evofleet lacks."""
    for name, value in given.items():
        if not (value is None or value is False or value in harmless.get(name, ())):
            raise BadOption(name, "evofleet cannot honour it; docs/migrating.md says what to use")


class Configuration:
    """It holds the `FIELDS` that can be translated, and refuses any other by its name."""

    FIELDS: ClassVar[dict[str, object]] = {}
    HARMLESS: ClassVar[dict[str, tuple[object, ...]]] = {}

    def __init__(self, **given: object) -> None:
        for name, value in (self.FIELDS | given).items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        refuse({} if name in self.FIELDS else {name: value}, self.HARMLESS)
        super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{type(self).__name__} has no {name} in evofleet")


@dataclass(frozen=True)
class TakingText:
    """Makes a model of a function that takes the request as one text."""

    function: Callable[[str], object]

    def __call__(self, messages: list[Message], **_: object) -> object:
        """It gets no parameter, such as the `max_tokens` that a `max_cost` brings."""
        return self.function(messages[-1]["content"])


def reflector(model: Any) -> Any:
    return model if model is None or isinstance(model, str) else TakingText(model)
