"""A fleet's overview as Prometheus metrics.

They describe the whole fleet, so every process serves the same values.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from evofleet.pipelines.reporting.schemas.fleet import Overview, Process

Labelled = Iterable[tuple[Mapping[str, object], float]]


def exposition(fleet: Overview, processes: Sequence[Process]) -> bytes:
    """Return all the metrics in Prometheus's text format."""
    metrics = [*_processes(fleet, processes), *_work(fleet), *_limiter(fleet), *_cache(fleet)]
    return generate_latest(_Collected(metrics))


@dataclass
class _Collected:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def _metric(name: str, text: str, values: float | Labelled) -> Metric:
    """Return a counter if `name` ends in `_total`, and otherwise a gauge."""
    family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    metric = family(f"evofleet_{name}", text)
    for labels, value in [({}, values)] if isinstance(values, int | float) else values:
        metric.add_sample(f"evofleet_{name}", {k: str(v) for k, v in labels.items()}, value)
    return metric


def _processes(fleet: Overview, processes: Sequence[Process]) -> Iterator[Metric]:
    counts = Counter[tuple[str, str]]((process.kind, process.state) for process in processes)
    pairs = product(("worker", "scheduler"), ("alive", "draining", "silent"))
    by_state = (({"kind": kind, "state": state}, counts[kind, state]) for kind, state in pairs)
    yield _metric("processes", "Workers and schedulers, by their heartbeats.", by_state)
    slots = sum(process.slots or 0 for process in processes if process.state == "alive")
    yield _metric("slots", "Tasks that the workers can run at once.", slots)
    depths = (({"queue": q.name}, q.depth) for q in fleet.queues if q.depth is not None)
    yield _metric("queue_depth", "Messages in a Celery queue.", depths)
    yield _metric("troubles", "Reasons why the fleet gets no work done.", len(fleet.warnings))


def _work(fleet: Overview) -> Iterator[Metric]:
    running = [run for run in fleet.runs if run.status == "running"]
    jobs = [job for run in running for job in run.jobs]
    waiting = sum(job.worker is None for job in jobs)
    yield _metric("runs", "Runs under way.", len(running))
    yield _metric("backlog", "Jobs that are running or wait for a worker.", len(jobs))
    yield _metric("waiting_jobs", "Jobs that wait for a worker.", waiting)
    yield _metric("dead_jobs", "Dead-lettered jobs.", sum(len(r.dead) for r in fleet.runs))
    oldest = max((job.seconds for job in jobs), default=0)
    yield _metric("oldest_job_seconds", "The age of the oldest job.", oldest)
    for name, field, text in (
        ("evaluations", "evals", "Evaluations, open ones included."),
        ("reflections", "reflections", "Reflections, open ones included."),
        ("tokens_total", "tokens", "Tokens."),
        ("dollars_total", "cost", "Cost, where the models have a price."),
        ("failed_calls_total", "failed_calls", "Calls that brought no reply."),
    ):
        values = (({"run": run.run}, getattr(run, field)) for run in running)
        yield _metric(f"run_{name}", text, [each for each in values if each[1] is not None])
    queued = (
        ({"run": run.run, "island": queue.island, "rung": queue.rung}, queue.candidates)
        for run in running
        for queue in run.islands
    )
    yield _metric("island_queue", "Candidates that wait for a rung.", queued)


def _limiter(fleet: Overview) -> Iterator[Metric]:
    for name, field, text in (
        ("open_calls", "open_calls", "Calls that are open."),
        ("window", "window", "The open calls that the provider seems to take."),
        ("waiting_runs", "waiting_runs", "Runs that the limiter is holding up."),
        ("calls_total", "calls", "Calls that were sent."),
        ("throttled_total", "throttled", "Calls that got a 429."),
    ):
        values = (
            ({"model": lane.model, "endpoint": lane.endpoint}, getattr(lane, field))
            for lane in fleet.limiter
        )
        yield _metric(f"model_{name}", text, values)


def _cache(fleet: Overview) -> Iterator[Metric]:
    yield _metric("cache_entries", "Replies in the cache.", fleet.cache.entries)
    yield _metric("cache_bytes", "About the memory that they take.", fleet.cache.bytes)
    yield _metric("cache_hits_total", "Evaluations that the cache answered.", fleet.cache.hits)
