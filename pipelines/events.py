"""A run's facts as its users are shown them. Unlike the facts, these are public."""

from typing import Any

from pydantic import JsonValue

from evofleet.pipelines import facts
from evofleet.pipelines.records import Record


class Event(Record):
    id: str  # give it as `after` to go on from here
    time: float  # seconds since 1970, by Redis's clock
    run: str
    kind: str
    data: dict[str, JsonValue]


def event_of(run: str, position: str, fact: facts.Fact) -> Event:
    time = int(position.partition("-")[0]) / 1000
    return Event(id=position, time=time, run=run, kind=fact.kind, data=_data(fact))


def _data(fact: facts.Fact) -> dict[str, Any]:
    match fact:
        case facts.Started():
            return fact.spec.limits.model_dump(mode="json")
        case facts.Entered(entry=entry):
            lineage = entry.model_dump(mode="json", include={"parents", "strategy", "island"})
            return {"candidate": entry.id, "job": fact.job, "text": entry.candidate.text} | lineage
        case facts.Admitted(job=job):
            where = job.model_dump(include={"purpose", "island", "round", "candidate", "rung"})
            strategy = job.proposal and job.proposal.strategy
            return {"job": job.id, "strategy": strategy, "rows": len(job.rows)} | where
        case facts.Scored(outcome=outcome):
            result = {"score": outcome.score, "error": outcome.error or None}
            return fact.model_dump(exclude={"kind", "outcome"}) | result
    return fact.model_dump(mode="json", exclude={"kind"})
