"""A run's public events, derived from its log.

Events are not stored. Every reader of one log derives the same events, with the same ids.
"""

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

# Each event's class and own fields, before it is given an id, a run and a time.
EventDrafts = Iterator[tuple[type[events.Event], dict[str, Any]]]
_SUMMARY_PERIOD = 5  # seconds between summaries
# A train row is hard once it has this many scores, with a mean below this share of the score range.
_HARD_AFTER, _HARD_BELOW = 3, 0.25
_VERDICTS = {"promoted": "promotion", "pruned": "pruning", "forced": "forced_promotion"}


def time_of(position: str) -> float:
    """Return the time of a log position (a Redis stream id), in seconds since 1970."""
    return int(position.partition("-")[0]) / 1000


class EventBuilder:
    """A builder of events from one run's log entries, taken in order."""

    def __init__(self, run: str) -> None:
        self._run, self._last_summary_at, self._latencies = run, 0.0, list[float]()
        self._archived, self._archive_figures = -1, dict[str, Any]()
        self._objectives = cache(scorecards.objectives)

    def events_for(
        self, position: str, entry: log_entries.LogEntry, state: RunState, timeline: Timeline
    ) -> list[events.Event]:
        """Return the events of one log entry, preceded by a summary if one is due.

        Call it after `state` and `timeline` have applied the entry.
        """
        drafts = [
            *_run_events(entry, state),
            *_job_events(entry, state),
            *_decision_events(entry, state),
        ]
        if isinstance(entry, log_entries.Scored) and entry.seconds is not None:
            self._latencies.append(entry.seconds)
        if (
            isinstance(entry, log_entries.Halted)
            or timeline.seconds - self._last_summary_at >= _SUMMARY_PERIOD
        ):
            summary = _summary(state, timeline, sorted(self._latencies)) | self._archive(state)
            drafts.insert(0, (events.Summary, summary))
            self._last_summary_at, self._latencies = timeline.seconds, []
        head = {"run": self._run, "time": time_of(position)}
        return [
            kind(id=f"{position}-{place}", **head, **fields)
            for place, (kind, fields) in enumerate(drafts)
        ]

    def _archive(self, state: RunState) -> dict[str, Any]:
        """Return the summary's figures on the archive.

        They are expensive, so they are computed again only when the archive has grown.
        """
        archive, means = state.archive, defaultdict(list)
        if len(archive.candidates) != self._archived:
            for candidate in archive.candidates:
                for name, value in self._objectives(candidate).items():
                    means[name].append(value)
            self._archived = len(archive.candidates)
            self._archive_figures = {
                "frontier_size": len(scorecards.frontier_candidates(state, archive)),
                "objectives": {
                    name: events.Spread(min=min(each), median=median(each), max=max(each))
                    for name, each in means.items()
                },
            }
        return self._archive_figures


def _run_events(entry: log_entries.LogEntry, state: RunState) -> EventDrafts:
    """Yield the events of a start, warning, stop, halt or migration."""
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


def _job_events(entry: log_entries.LogEntry, state: RunState) -> EventDrafts:
    """Yield the events of proposals, new candidates and evaluations."""
    match entry:
        case log_entries.Admitted(job=job) if job.proposal:
            place = {"job": job.id, "island": job.island, "round": job.round}
            yield (
                events.MutationProposed,
                place | job.proposal.model_dump(include={"strategy", "parents"}),
            )
        case log_entries.Admitted(job=job) if job.rows:
            yield events.EvaluationStart, {"candidate": job.candidate, "rows": job.rows}
        case log_entries.Entered(record=record, job=None):
            yield events.Seed, {"candidate": record.id, "text": record.candidate.text}
        case log_entries.Entered(record=record, job=int(number)):
            child = {"candidate": record.id, "parents": record.parents}
            made = {"job": number, "strategy": record.strategy, "text": record.candidate.text}
            yield events.MutationAccepted, child | made | {"change": record.change}
            if record.strategy in (MERGE, COMPRESSION):
                before = state.population.by_id[record.parents[0]].content.length
                lengths = {"length": record.candidate.length, "parent_length": before}
                yield events.Variant, child | lengths | {"kind": record.strategy}
            if state.jobs.open[number].candidate == record.id:
                yield events.EvaluationStart, {"candidate": record.id, "rows": record.minibatch}
        case log_entries.Refused():
            yield events.MutationRefused, entry.model_dump(exclude={"kind"})
        case log_entries.Scored(outcome=outcome):
            result = {
                "score": outcome.score,
                "error": outcome.error or None,
                "cached": entry.cached,
            }
            yield events.EvaluationEnd, entry.model_dump(exclude={"kind", "outcome"}) | result


def _decision_events(entry: log_entries.LogEntry, state: RunState) -> EventDrafts:
    """Yield the event of a promotion decision."""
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
