"""`from evofleet.compat.turbo_gepa import ...` takes the place of `from turbo_gepa import ...`."""

from evofleet.compat.turbo_gepa.config import Config, maximize_metric
from evofleet.compat.turbo_gepa.default_adapter import DefaultAdapter, DefaultDataInst
from evofleet.compat.turbo_gepa.dspy_adapter import DSpyAdapter, ScoreWithFeedback
from evofleet.compat.turbo_gepa.results import Candidate

__all__ = [
    "Candidate",
    "Config",
    "DSpyAdapter",
    "DefaultAdapter",
    "DefaultDataInst",
    "ScoreWithFeedback",
    "maximize_metric",
]
