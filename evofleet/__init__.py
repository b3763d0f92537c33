"""evofleet optimizes prompts by reflective evolution (GEPA), on Celery and Redis.

`optimize` runs a search and returns its `Result`. `submit` starts one on a fleet, `Run` follows and
controls one, and `install` adds evofleet's tasks to your own Celery app.

The public surface is the command line and the names here and in `events`, `testing`, `dspy`,
`mlflow`, `compat.gepa` and `compat.turbo_gepa`. All else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from evofleet.pipelines.errors import BadInput, EvofleetError, NoScore, RunFailed, StackError

if TYPE_CHECKING:
    from evofleet.api import Options, aoptimize, optimize, submit, verify
    from evofleet.handle import Run
    from evofleet.host import install
    from evofleet.pipelines.data.tool_calls import Output, ToolCall
    from evofleet.pipelines.reporting.schemas.events import Event
    from evofleet.pipelines.reporting.schemas.report import Report, Verification
    from evofleet.pipelines.reporting.schemas.result import (
        Gain,
        Prompt,
        Result,
        Score,
        Spend,
        Status,
    )
    from evofleet.pipelines.scoring.answer_extraction import answer_of
    from evofleet.pipelines.scoring.objectives import maximize_metric
    from evofleet.pipelines.scoring.opt_state import OptState
    from evofleet.pipelines.strategies.plugin import Brief, Strategy
    from evofleet.pipelines.strategies.protocol import Case, NoChild, Sibling
    from evofleet.workers.user_code.lm import LM

__all__ = [
    "LM",
    "BadInput",
    "Brief",
    "Case",
    "Event",
    "EvofleetError",
    "Gain",
    "NoChild",
    "NoScore",
    "OptState",
    "Options",
    "Output",
    "Prompt",
    "Report",
    "Result",
    "Run",
    "RunFailed",
    "Score",
    "Sibling",
    "Spend",
    "StackError",
    "Status",
    "Strategy",
    "ToolCall",
    "Verification",
    "answer_of",
    "aoptimize",
    "install",
    "maximize_metric",
    "optimize",
    "submit",
    "verify",
]

_MODULES = {
    "api": ("Options", "aoptimize", "optimize", "submit", "verify"),
    "handle": ("Run",),
    "host": ("install",),
    "pipelines.data.tool_calls": ("Output", "ToolCall"),
    "workers.user_code.lm": ("LM",),
    "pipelines.reporting.schemas.events": ("Event",),
    "pipelines.scoring.answer_extraction": ("answer_of",),
    "pipelines.scoring.objectives": ("maximize_metric",),
    "pipelines.reporting.schemas.result": ("Gain", "Prompt", "Result", "Score", "Spend", "Status"),
    "pipelines.reporting.schemas.report": ("Report", "Verification"),
    "pipelines.scoring.opt_state": ("OptState",),
    "pipelines.strategies.plugin": ("Brief", "Strategy"),
    "pipelines.strategies.protocol": ("Case", "NoChild", "Sibling"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import a public name on first use, so that commands and subprocesses start quickly."""
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"evofleet.{module}"), name)
        raise AttributeError(f"module 'evofleet' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
