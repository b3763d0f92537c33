"""The user's own code in a run, under the names by which its workers load it."""

import inspect
import sys
from dataclasses import dataclass, field
from itertools import chain, count

from evofleet.infra import user_code
from evofleet.pipelines.errors import BadInput, BadOption


@dataclass
class Code:
    objects: dict[str, object] = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)  # the one that brought each

    def add(self, option: str, given: object) -> str:
        """`given` is the thing itself, or its `module:name`. Returns the name."""
        if isinstance(given, str):
            if ":" not in given:
                raise BadOption(option, f"must be module:function, not {given!r}")
            try:
                name, loaded = given, user_code.load(given)
            except BadInput as error:
                raise BadOption(option, str(error)) from error
        else:
            stem, loaded = user_code.name_of(given), given
            names = chain([stem], (f"{stem}#{n}" for n in count(2)))  # two lambdas share a name
            name = next(name for name in names if self.objects.get(name, given) is given)
        self.objects[name], self.options[name] = loaded, option
        return name

    def add_function(self, option: str, given: object, *parameters: str) -> str:
        name = self.add(option, given)
        function = self.objects[name]
        if not callable(function):
            raise BadOption(option, f"{name} is not a function")
        try:
            inspect.signature(function).bind(*parameters)
        except (TypeError, ValueError) as error:
            takes = "one argument" if len(parameters) == 1 else "two arguments"
            raise BadOption(
                option, f"must take {takes}, ({', '.join(parameters)}): {error}"
            ) from error
        return name

    def check_importable(self) -> None:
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
