"""Helpers shared by the translations of gepa and TurboGEPA."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from evofleet.pipelines.data.messages import Message
from evofleet.pipelines.errors import BadOption
from evofleet.workers.user_code.dspy_metering import is_lm


def unsupported(names: str) -> dict[str, tuple[object, ...]]:
    """Return entries of `harmless` for arguments that the original has, and evofleet does not."""
    return dict.fromkeys(names.split(), ())


def refuse(given: Mapping[str, object], harmless: Mapping[str, tuple[object, ...]]) -> None:
    """Raise `BadOption` for an unknown argument, or one that asks for what evofleet lacks.

    `harmless` has every known one. None, False and the values that it lists ask for nothing.
    """
    for name, value in given.items():
        if name not in harmless:
            raise BadOption(name, "no such argument")
        if not (value is None or value is False or value in harmless[name]):
            raise BadOption(name, "evofleet cannot honour it; docs/migrating.md says what to use")


class Configuration:
    """The `FIELDS` that can be translated. Any other is refused by name."""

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
    """TakingText adapts a function of one text to the interface of a function model."""

    function: Callable[[str], object]

    def __call__(self, messages: list[Message], **_: object) -> object:
        """Pass on the last message's text, and drop parameters such as `max_tokens`."""
        return self.function(messages[-1]["content"])


def reflector(model: Any) -> Any:
    """Translate a `reflection_lm`, which is a name, a `dspy.LM` or a function of text."""
    return model if model is None or isinstance(model, str) or is_lm(model) else TakingText(model)
