"""From a run's facts to its events. Every reader of one log derives the same ones."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from statistics import median
from typing import Any

from evofleet.pipelines.reporting import scorecards
from evofleet.pipelines.reporting.build_result import result_of
from evofleet.pipelines.reporting.schemas import events
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.timeline import Timeline
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.pipelines.strategies import COMPRESSION, MERGE

Told = Iterator[tuple[type[events.Event], dict[str, Any]]]
_PERIOD = 5  # seconds between summaries
_HARD_AFTER, _HARD_BELOW = 3, 0.25  # scores of a train row, and their mean as a share of the scale
_VERDICTS = {"promoted": "promotion", "pruned": "pruning", "forced": "forced_promotion"}


def time_of(position: str) -> float:
    return int(position.partition("-")[0]) / 1000


class EventBuilder:
    def __init__(self, run: str) -> None:
        self._run, self._summed, self._latencies = run, 0.0, list[float]()
        self._archived, self._of_archive = -1, dict[str, Any]()
        self._objectives = cache(scorecards.objectives)

    def tell(
        self, position: str, entry: log_entries.LogEntry, state: RunState, timeline: Timeline
    ) -> list[events.Event]:
        """After the ledger and the history have applied the fact."""
        told = [
            *_of_the_run(entry, state),
            *_of_the_work(entry, state),
            *_of_a_verdict(entry, state),
        ]
        if isinstance(entry, log_entries.Scored) and entry.seconds is not None:
            self._latencies.append(entry.seconds)
        if isinstance(entry, log_entries.Halted) or timeline.seconds - self._summed >= _PERIOD:
            summary = _summary(state, timeline, sorted(self._latencies)) | self._archive(state)
            told.insert(0, (events.Summary, summary))
            self._summed, self._latencies = timeline.seconds, []
        head = {"run": self._run, "time": time_of(position)}
        return [
            kind(id=f"{position}-{place}", **head, **fields)
            for place, (kind, fields) in enumerate(told)
        ]

    def _archive(self, state: RunState) -> dict[str, Any]:
        """The part of a summary that is dear, and changes only when the archive does."""
        archive, means = state.archive, defaultdict(list)
        if len(archive.candidates) != self._archived:
            for candidate in archive.candidates:
                for name, value in self._objectives(candidate).items():
                    means[name].append(value)
            self._archived = len(archive.candidates)
            self._of_archive = {
                "frontier_size": len(scorecards.frontier_members(state, archive)),
                "objectives": {
                    name: events.Spread(min=min(each), median=median(each), max=max(each))
                    for name, each in means.items()
                },
            }
        return self._of_archive


def _of_the_run(entry: log_entries.LogEntry, state: RunState) -> Told:
    match entry:
        case log_entries.Started(spec=spec):
            named = {"metric": spec.scoring.title, "models": spec.model_names}
            yield events.Start, named | {"limits": spec.limits}
            yield from ((events.Notice, {"text": text}) for text in entry.warnings)
        case log_entries.Warned() | log_entries.DeadLettered():
            yield events.Notice, {"text": state.lifecycle.warnings[-1]}
        case log_entries.Selected():
            text = state.population.by_id[entry.candidate].content.text
            yield events.Stop, entry.model_dump(exclude={"kind"}) | {"text": text}
        case log_entries.Halted():
            ending: dict[str, Any] = dict.fromkeys(("val", "test", "gain"))
            if result := result_of("", entry.state, state, UsageCounters()):
                ending = {"val": result.best.val, "test": result.best.test, "gain": result.gain}
            yield events.Halt, ending | {"state": entry.state, "error": entry.error}
        case log_entries.Migrated(candidate=candidate, source=source, target=target):
            for way, own, other in (("out", source, target), ("in", target, source)):
                move = {"candidate": candidate, "island": own, "neighbour": other}
                yield events.Migration, move | {"kind": f"migration_{way}"}


def _of_the_work(entry: log_entries.LogEntry, state: RunState) -> Told:
    match entry:
        case log_entries.Admitted(job=job) if job.proposal:
            place = {"job": job.id, "island": job.island, "round": job.round}
            yield (
                events.MutationProposed,
                place | job.proposal.model_dump(include={"strategy", "parents"}),
            )
        case log_entries.Admitted(job=job) if job.rows:
            yield events.EvaluationStart, {"candidate": job.candidate, "rows": job.rows}
        case log_entries.Entered(entry=record, job=None):
            yield events.Seed, {"candidate": record.id, "text": record.candidate.text}
        case log_entries.Entered(entry=record, job=int(number)):
            child = {"candidate": record.id, "parents": record.parents}
            made = {"job": number, "strategy": record.strategy, "text": record.candidate.text}
            yield events.MutationAccepted, child | made
            if record.strategy in (MERGE, COMPRESSION):
                before = state.population.by_id[record.parents[0]].content.length
                lengths = {"length": record.candidate.length, "parent_length": before}
                yield events.Variant, child | lengths | {"kind": record.strategy}
            if state.jobs.open[number].candidate == record.id:
                yield events.EvaluationStart, {"candidate": record.id, "rows": record.screen}
        case log_entries.Refused():
            yield events.MutationRefused, entry.model_dump(include={"job", "reason", "detail"})
        case log_entries.Scored(outcome=outcome):
            result = {
                "score": outcome.score,
                "error": outcome.error or None,
                "cached": entry.cached,
            }
            yield events.EvaluationEnd, entry.model_dump(exclude={"kind", "outcome"}) | result


def _of_a_verdict(entry: log_entries.LogEntry, state: RunState) -> Told:
    match entry:
        case log_entries.Decided(verdict="archived") if best := state.archive.best:
            pair = (state.population.by_id[entry.candidate], best)
            own, top = (state.archive.quality(candidate) for candidate in pair)
            scores = {"score": own, "best": best.id, "best_score": top}
            yield events.ArchiveUpdate, scores | {"candidate": entry.candidate}
        case log_entries.Decided():
            yield (
                events.Verdict,
                entry.model_dump(exclude={"verdict"}) | {"kind": _VERDICTS[entry.verdict]},
            )


def _summary(state: RunState, timeline: Timeline, latencies: list[float]) -> dict[str, Any]:
    archive, score_range, rows = (
        state.archive,
        state.score_range,
        state.evaluations.successes + len(state.evaluations.failures),
    )
    floor = score_range.low + _HARD_BELOW * score_range.span
    shares = (50, 90, 99) if latencies else ()
    return {
        "seconds": round(timeline.seconds, 3),
        "best_score": archive.quality(archive.best) if archive.best else None,
        "queue_depth": len(state.population.queued),
        "evaluations": rows,
        "hard_examples": sum(
            row.scored >= _HARD_AFTER and row.total < floor * row.scored
            for row in state.evaluations.train_rows.values()
        ),
        "cache_hit_rate": timeline.hits / rows if rows else None,
        "prune_rate": state.progress.minibatch_prune_rate,
        "latency": {f"p{share}": latencies[len(latencies) * share // 100] for share in shares},
    }
