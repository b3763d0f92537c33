"""The classes of the events that `on_event` and `Run.events` deliver."""

from evofleet.pipelines.reporting.schemas.events import (
    ArchiveUpdate,
    EvaluationEnd,
    EvaluationStart,
    Event,
    Halt,
    Migration,
    MutationAccepted,
    MutationProposed,
    MutationRefused,
    Notice,
    Seed,
    Start,
    Stop,
    Summary,
    Variant,
    Verdict,
)

__all__ = [
    "ArchiveUpdate",
    "EvaluationEnd",
    "EvaluationStart",
    "Event",
    "Halt",
    "Migration",
    "MutationAccepted",
    "MutationProposed",
    "MutationRefused",
    "Notice",
    "Seed",
    "Start",
    "Stop",
    "Summary",
    "Variant",
    "Verdict",
]
