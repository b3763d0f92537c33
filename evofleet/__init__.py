"""Reflective prompt evolution on Celery and Redis.

The names here, `evofleet.testing` and the command line are public. All else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from evofleet.pipelines.errors import BadInput, EvofleetError, RunFailed, StackError

if TYPE_CHECKING:
    from evofleet.api import Options, aoptimize, optimize
    from evofleet.pipelines.results import Gain, Prompt, Result, Score, Spend, Status

__all__ = [
    "BadInput",
    "EvofleetError",
    "Gain",
    "Options",
    "Prompt",
    "Result",
    "RunFailed",
    "Score",
    "Spend",
    "StackError",
    "Status",
    "aoptimize",
    "optimize",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports on first use, which keeps `evofleet --help` and the stack's children quick."""
        if name not in __all__:
            raise AttributeError(f"module 'evofleet' has no attribute {name!r}")
        in_api = name in ("Options", "aoptimize", "optimize")
        return getattr(import_module(f"evofleet.{'api' if in_api else 'pipelines.results'}"), name)

    def __dir__() -> list[str]:
        return __all__
