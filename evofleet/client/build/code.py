"""Collects the user's code in a run, under the names by which the workers load it."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import chain, count

from evofleet.infra import user_code
from evofleet.pipelines.errors import BadInput, BadOption

Loader = Callable[[str], object]


@dataclass
class Code:
    """The user's functions and objects that one run needs, by name."""

    load: Loader = user_code.load
    on_fleet: bool = False
    objects: dict[str, object] = field(default_factory=dict)
    extras: dict[str, object] = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)  # the one that brought each
    notes: list[str] = field(default_factory=list)

    def add(self, option: str, given: object, stem: str = "") -> str:
        """Register an object, or load one by its `module:name`, and return its name.

        An object is named for where it is defined, unless there is a `stem`.
        """
        if isinstance(given, str):
            if ":" not in given:
                raise BadOption(option, f"must be module:function, not {given!r}")
            try:
                name, loaded = given, self.load(given)
            except BadInput as error:
                raise BadOption(option, str(error)) from error
        else:
            stem, loaded = stem or user_code.name_of(given), given
            names = chain([stem], (f"{stem}#{n}" for n in count(2)))  # two lambdas share a name
            name = next(name for name in names if self.objects.get(name, given) is given)
        self.objects[name], self.options[name] = loaded, option
        return name

    def add_callable(self, option: str, given: object) -> str:
        """Register a function, unless only a fleet's workers have it, and return its name."""
        if isinstance(given, str) and self._is_only_on_workers(given):
            self.notes.append(f"{given} is not installed here, so the workers will check it.")
            return given
        name = self.add(option, given)
        if not callable(self.objects[name]):
            raise BadOption(option, f"{name} is not a function")
        return name

    def add_function(
        self,
        option: str,
        given: object,
        *parameters: str,
        also: Sequence[str] | None = None,
        named: Sequence[str] = (),
    ) -> str:
        """Register a function after checking its signature, and return its name.

        It must take these `parameters` or those in `also`, and may take those that are `named`.
        """
        name = self.add_callable(option, given)
        if not callable(function := self.objects.get(name)):
            return name
        errors = [_misfit(function, each, named) for each in (parameters, also) if each is not None]
        if all(errors):
            takes = "one argument" if len(parameters) == 1 else "two arguments"
            raise BadOption(option, f"must take {takes}, ({', '.join(parameters)}): {errors[0]}")
        return name

    def attach(self, name: str, option: str, data: Mapping[str, object]) -> None:
        """Register data that the worker of local mode needs, and that is not the user's code."""
        self.extras[name], self.options[name] = data, option

    def _is_only_on_workers(self, name: str) -> bool:
        module, colon, _ = name.partition(":")
        package = module.partition(".")[0]
        well_named = bool(colon) and package.isidentifier() and not module.endswith(".py")
        here = package in sys.modules or (well_named and find_spec(package))
        return self.on_fleet and well_named and not here

    def check_importable(self) -> None:
        """Raise `BadOption` for an object that a fleet's workers could not import by its name."""
        for name, loaded in self.objects.items():
            module, _, attribute = name.partition(":")
            if (
                module == "__main__"
                or getattr(sys.modules.get(module), attribute, None) is not loaded
            ):
                raise BadOption(
                    self.options[name],
                    "a fleet's workers import it, so it must be a top-level function or class of "
                    "a module, or be given as module:name",
                )


def _misfit(
    function: Callable[..., object], parameters: Sequence[str], named: Sequence[str]
) -> str | None:
    """Return why a function cannot be called with these parameters, or None if it can."""
    try:
        signature = inspect.signature(function)
        signature.bind(
            *parameters, **{name: None for name in named if name in signature.parameters}
        )
    except (TypeError, ValueError) as error:
        return str(error)
    return None
