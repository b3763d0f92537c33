"""`from evofleet.compat import gepa` takes the place of `import gepa`."""

from evofleet.compat.gepa import missing, optimize_anything
from evofleet.compat.gepa.api import EvaluationBatch, GEPAAdapter, optimize
from evofleet.compat.gepa.engine import GEPAResult
from evofleet.compat.gepa.strategies import (
    AllImprovements,
    BestImprovement,
    IndependentSampling,
    MaxMetricCallsStopper,
    NoImprovementStopper,
    PxNSampling,
    SameParentSampling,
    ScoreThresholdStopper,
    SingleMutationSampling,
    TimeoutStopCondition,
    TopKImprovements,
)

__all__ = [
    "AllImprovements",
    "BestImprovement",
    "EvaluationBatch",
    "GEPAAdapter",
    "GEPAResult",
    "IndependentSampling",
    "MaxMetricCallsStopper",
    "NoImprovementStopper",
    "PxNSampling",
    "SameParentSampling",
    "ScoreThresholdStopper",
    "SingleMutationSampling",
    "TimeoutStopCondition",
    "TopKImprovements",
    "optimize",
    "optimize_anything",
]

__getattr__ = missing.part
