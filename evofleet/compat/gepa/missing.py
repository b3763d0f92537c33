"""What to use in place of each part of gepa that is not translated."""

import sys
from importlib.abc import MetaPathFinder

_PACKAGE = "evofleet.compat.gepa"
_FROM_GEPA = "evofleet takes what it makes, so import it from gepa itself, as gepa.{}"
_HERE = f"Its stoppers, samplers and `EvaluationBatch` are in {_PACKAGE} itself"
_INSTEAD = {
    "examples": "Its data sets are plain lists, so import gepa.examples itself",
    "aime": "Its data sets are plain lists, so import gepa.examples.aime itself",
    "adapters": _FROM_GEPA.format("adapters"),
    "default_adapter": _FROM_GEPA.format("adapters.default_adapter"),
    **dict.fromkeys(("core", "utils"), _HERE),
    **dict.fromkeys(("logging", "TrackingConfig", "GEPACallback"), "Use evofleet.events"),
    **dict.fromkeys(("proposer", "RefinerConfig", "ProposalFn"), "Use evofleet.Strategy"),
    **dict.fromkeys(("FileStopper", "SignalStopper"), "Use `evofleet cancel`, or Ctrl-C"),
    "CompositeStopper": "Give stop_callbacks a list",
    **dict.fromkeys(("Image", "image"), "Reflection reads text alone, so describe the image"),
}


def part(name: str) -> object:
    """Raise for an attribute that a translated module lacks, with what to use if gepa has it."""
    if name in _INSTEAD:  # `from ... import` would replace an AttributeError's message
        raise _untranslated(name)
    raise AttributeError(f"{_PACKAGE} has no {name}. docs/migrating.md lists what it has")


def _untranslated(name: str) -> ImportError:
    return ImportError(f"{_PACKAGE} does not translate gepa's {name}. {_INSTEAD[name]}.")


class _Finder(MetaPathFinder):
    """The last finder that Python asks, which explains a submodule that does not exist."""

    def find_spec(self, fullname: str, path: object, target: object = None) -> None:
        package, _, name = fullname.rpartition(".")
        if package == _PACKAGE and name in _INSTEAD:
            raise _untranslated(name)


sys.meta_path.append(_Finder())
