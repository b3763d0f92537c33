"""The figures of a report that go beyond its result: spend, pace, yield and health."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from evofleet.pipelines.history import History
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import ROUNDING
from evofleet.pipelines.results import Result
from evofleet.pipelines.reviews import Health, RoleSpend, Yield
from evofleet.pipelines.spend import Books
from evofleet.pipelines.strategies import COMPRESSION

_CHECKS = {
    "pruning": "Pruned at the first rung",
    "cache": "Cache hits after warm-up",
    "hypervolume": "Hypervolume rising",
    "compression": "A compressed variant kept",
    "parallelism": "Faster than in series",
}


def spend_by_role(books: Books) -> list[RoleSpend]:
    task_tokens = books.tokens - books.reflection_tokens - books.judgement_tokens
    used = {
        "task": (books.evals, task_tokens, books.eval_cost),
        "reflection": (books.reflections, books.reflection_tokens, books.reflection_cost),
        "judge": (books.judgements, books.judgement_tokens, books.judgement_cost),
    }
    return [
        RoleSpend(
            role=role, calls=calls, tokens=tokens, cost=cost or (None if books.unpriced else 0)
        )
        for role, (calls, tokens, cost) in used.items()
        if calls
    ]


def pace(result: Result, ledger: Ledger, history: History) -> dict[str, float | None]:
    target = ledger.spec.limits.target
    times = {moment.candidate: moment.seconds for moment in history.moments}
    to_best = times.get(result.best.id, history.seconds)
    reached = (
        m.seconds for m in history.moments if target is not None and m.best >= target - ROUNDING
    )
    gain = result.best.val.score - result.seed.val.score
    return {
        "seconds_to_target": next(reached, to_best if result.stop_reason == "target" else None),
        "seconds_to_best": to_best,
        "gain_per_second": gain / to_best if to_best else None,
    }


def yields(result: Result, ledger: Ledger) -> list[Yield]:
    """A rise in the best score goes to the strategies of the record holder's new ancestors."""
    gains, scale, credited = defaultdict[str, float](float), ledger.scale, set(ledger.seeds)
    ranked = [
        (m, ledger.archive.quality(m, scale)) for m in ledger.archive.members if not m.is_seed
    ]
    records = [(ledger.members[result.seed.id], result.seed.val.score)]
    for member, quality in ranked:
        records += [(member, quality)] if quality > records[-1][1] else []
    for (_, before), (member, after) in pairwise(records):
        line = [each for each in (member, *member.lineage()) if each not in credited] or [member]
        credited.update(line)
        for each in line:
            gains[each.entry.strategy] += (after - before) / len(line)
    return [
        Yield(
            strategy=each.name,
            gain=gains[each.name],
            **each.model_dump(exclude={"name", "children"}),
        )
        for each in result.strategies
    ]


def health(result: Result, ledger: Ledger, history: History, books: Books) -> Iterator[Health]:
    judged = len(ledger.tallies.finishers[0])
    share = ledger.tallies.pruned_at_screen
    yield _at_least("pruning", share, 0.6, f"of {judged:,} children")
    cacheable = ledger.spec.task_model and history.warm_rows
    hits = history.warm_hits / history.warm_rows if cacheable else None
    cache = _at_least("cache", hits, 0.2, "a run asks nothing twice, so hits come from other runs")
    yield cache if history.hits else cache.model_copy(update={"ok": None})
    longest, lowest = ledger.spec.rules.max_length, ledger.scale.low
    first, last = (
        e.hypervolume(lowest, longest) for e in (history.first or ledger.now, ledger.now)
    )
    yield _above("hypervolume", last - first, 0, f"from {first:.3f} to {last:.3f}")
    saved, detail = None, "compress_every is not set"
    if ledger.spec.proposing.compress_every:
        shorter = [m for m in ledger.archive.members if m.entry.strategy == COMPRESSION]
        saved, detail = len(shorter), "shorter variants in the archive"
    yield _above("compression", saved, 0, detail)
    series = books.call_millis / 1000
    speedup = series / books.seconds if series and books.seconds else None
    yield _above("parallelism", speedup, 10, f"{series:,.0f} s of calls in {books.seconds:,.0f} s")


def _at_least(id: str, figure: float | None, bar: float, detail: str) -> Health:
    ok = None if figure is None else figure >= bar
    return Health(id=id, name=_CHECKS[id], figure=figure, bar=bar, ok=ok, detail=detail)


def _above(id: str, figure: float | None, bar: float, detail: str) -> Health:
    ok = None if figure is None else figure > bar
    return Health(id=id, name=_CHECKS[id], figure=figure, bar=bar, ok=ok, detail=detail)
