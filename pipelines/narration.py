"""From a run's facts to its events. Every reader of one log derives the same ones."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from statistics import median
from typing import Any

from evofleet.pipelines import events, facts, scorecards
from evofleet.pipelines.history import History
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.report import result_of
from evofleet.pipelines.spend import Books
from evofleet.pipelines.strategies import COMPRESSION, MERGE

Told = Iterator[tuple[type[events.Event], dict[str, Any]]]
_PERIOD = 5  # seconds between summaries
_HARD_AFTER, _HARD_BELOW = 3, 0.25  # scores of a train row, and their mean as a share of the scale
_VERDICTS = {"promoted": "promotion", "pruned": "pruning", "forced": "forced_promotion"}


def time_of(position: str) -> float:
    return int(position.partition("-")[0]) / 1000


class Narrator:
    def __init__(self, run: str) -> None:
        self._run, self._summed, self._latencies = run, 0.0, list[float]()
        self._archived, self._of_archive = -1, dict[str, Any]()
        self._objectives = cache(scorecards.objectives)

    def tell(
        self, position: str, fact: facts.Fact, ledger: Ledger, history: History
    ) -> list[events.Event]:
        """After the ledger and the history have applied the fact."""
        told = [
            *_of_the_run(fact, ledger),
            *_of_the_work(fact, ledger),
            *_of_a_verdict(fact, ledger),
        ]
        if isinstance(fact, facts.Scored) and fact.seconds is not None:
            self._latencies.append(fact.seconds)
        if isinstance(fact, facts.Halted) or history.seconds - self._summed >= _PERIOD:
            summary = _summary(ledger, history, sorted(self._latencies)) | self._archive(ledger)
            told.insert(0, (events.Summary, summary))
            self._summed, self._latencies = history.seconds, []
        head = {"run": self._run, "time": time_of(position)}
        return [
            kind(id=f"{position}-{place}", **head, **fields)
            for place, (kind, fields) in enumerate(told)
        ]

    def _archive(self, ledger: Ledger) -> dict[str, Any]:
        """The part of a summary that is dear, and changes only when the archive does."""
        archive, means = ledger.archive, defaultdict(list)
        if len(archive.members) != self._archived:
            for member in archive.members:
                for name, value in self._objectives(member).items():
                    means[name].append(value)
            self._archived = len(archive.members)
            self._of_archive = {
                "frontier_size": len(scorecards.frontier_members(ledger, archive)),
                "objectives": {
                    name: events.Spread(min=min(each), median=median(each), max=max(each))
                    for name, each in means.items()
                },
            }
        return self._of_archive


def _of_the_run(fact: facts.Fact, ledger: Ledger) -> Told:
    match fact:
        case facts.Started(spec=spec):
            named = {"metric": spec.scoring.title, "models": spec.model_names}
            yield events.Start, named | {"limits": spec.limits}
            yield from ((events.Notice, {"text": text}) for text in fact.warnings)
        case facts.Warned() | facts.SetAside():
            yield events.Notice, {"text": ledger.warnings[-1]}
        case facts.Selected():
            text = ledger.members[fact.candidate].entry.candidate.text
            yield events.Stop, fact.model_dump(exclude={"kind"}) | {"text": text}
        case facts.Halted():
            ending: dict[str, Any] = dict.fromkeys(("val", "test", "gain"))
            if result := result_of("", fact.state, ledger, Books()):
                ending = {"val": result.best.val, "test": result.best.test, "gain": result.gain}
            yield events.Halt, ending | {"state": fact.state, "error": fact.error}
        case facts.Migrated(candidate=candidate, source=source, target=target):
            for way, own, other in (("out", source, target), ("in", target, source)):
                move = {"candidate": candidate, "island": own, "neighbour": other}
                yield events.Migration, move | {"kind": f"migration_{way}"}


def _of_the_work(fact: facts.Fact, ledger: Ledger) -> Told:
    match fact:
        case facts.Admitted(job=job) if job.proposal:
            place = {"job": job.id, "island": job.island, "round": job.round}
            yield (
                events.MutationProposed,
                place | job.proposal.model_dump(include={"strategy", "parents"}),
            )
        case facts.Admitted(job=job) if job.rows:
            yield events.EvaluationStart, {"candidate": job.candidate, "rows": job.rows}
        case facts.Entered(entry=entry, job=None):
            yield events.Seed, {"candidate": entry.id, "text": entry.candidate.text}
        case facts.Entered(entry=entry, job=int(number)):
            child = {"candidate": entry.id, "parents": entry.parents}
            made = {"job": number, "strategy": entry.strategy, "text": entry.candidate.text}
            yield events.MutationAccepted, child | made
            if entry.strategy in (MERGE, COMPRESSION):
                before = ledger.members[entry.parents[0]].entry.candidate.length
                lengths = {"length": entry.candidate.length, "parent_length": before}
                yield events.Variant, child | lengths | {"kind": entry.strategy}
            if ledger.jobs[number].candidate == entry.id:
                yield events.EvaluationStart, {"candidate": entry.id, "rows": entry.screen}
        case facts.Refused():
            yield events.MutationRefused, fact.model_dump(include={"job", "reason", "detail"})
        case facts.Scored(outcome=outcome):
            result = {"score": outcome.score, "error": outcome.error or None, "cached": fact.cached}
            yield events.EvaluationEnd, fact.model_dump(exclude={"kind", "outcome"}) | result


def _of_a_verdict(fact: facts.Fact, ledger: Ledger) -> Told:
    match fact:
        case facts.Judged(verdict="archived") if best := ledger.archive.best:
            pair = (ledger.members[fact.candidate], best)
            own, top = (ledger.archive.quality(member, ledger.scale) for member in pair)
            scores = {"score": own, "best": best.id, "best_score": top}
            yield events.ArchiveUpdate, scores | {"candidate": fact.candidate}
        case facts.Judged():
            yield (
                events.Verdict,
                fact.model_dump(exclude={"verdict"}) | {"kind": _VERDICTS[fact.verdict]},
            )


def _summary(ledger: Ledger, history: History, latencies: list[float]) -> dict[str, Any]:
    archive, scale, rows = ledger.archive, ledger.scale, ledger.successes + len(ledger.failures)
    floor = scale.low + _HARD_BELOW * scale.span
    shares = (50, 90, 99) if latencies else ()
    return {
        "seconds": round(history.seconds, 3),
        "best_score": archive.quality(archive.best, scale) if archive.best else None,
        "queue_depth": len(ledger.queued),
        "evaluations": rows,
        "hard_examples": sum(
            row.scored >= _HARD_AFTER and row.total < floor * row.scored
            for row in ledger.tallies.rows.values()
        ),
        "cache_hit_rate": history.hits / rows if rows else None,
        "prune_rate": ledger.tallies.pruned_at_screen,
        "latency": {f"p{share}": latencies[len(latencies) * share // 100] for share in shares},
    }
