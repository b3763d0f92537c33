"""The store in one process's memory, for tests and for tuning on a virtual clock. No user gets it.

Each method does what the script of its name does in `lua/`, and `tests/store` holds both to the
same tests. Time comes from the running event loop. Records are immutable, so none is encoded.
It leaves out what only a fleet needs: the limiter is a fixed number of slots, with no rates or
priorities, the cache is never trimmed, and nothing is kept for `evofleet queues` alone.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field, replace
from itertools import count
from math import inf
from typing import Any, get_args

from evofleet.infra import durations
from evofleet.infra.store.bounds import Bound, mean_hold
from evofleet.infra.store.calls import Allowance, Call, Kind, Reply, Reservation, Settlement
from evofleet.infra.store.codec import R
from evofleet.infra.store.money import nanos, usage_from
from evofleet.infra.store.protocols import (
    Child,
    Claim,
    Head,
    LogPage,
    Overdue,
    PossiblePoisonJob,
    Table,
    Writer,
    proposal_field,
    result_field,
)
from evofleet.pipelines.config.fingerprint import Identity
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.outcomes import Trace
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.jobs import Job, Step
from evofleet.pipelines.state.log_entries import LogEntry

_LONGEST_TICK = 3  # seconds; a longer gap was an outage, and is not the run's time
_BEST_RESULTS = 10  # kept for each problem


def _now() -> float:
    return asyncio.get_running_loop().time()


class _Expiring:
    """A set of open calls, each of which leaves when its lease runs out."""

    def __init__(self) -> None:
        self._until: dict[str, float] = {}
        self._first = inf  # no lease runs out before this

    def add(self, name: str) -> None:
        self._until[name] = until = _now() + durations.LEASE
        self._first = min(self._first, until)

    def renew(self, name: str) -> None:
        if name in self._until:
            self.add(name)

    def discard(self, name: str) -> None:
        self._until.pop(name, None)

    def has(self, name: str, now: float) -> bool:
        return self._until.get(name, -inf) >= now

    def count(self, now: float) -> int:
        if self._first < now:
            self._first = min(self._until.values(), default=inf)
        if self._first >= now:
            return len(self._until)
        return sum(until >= now for until in self._until.values())


class MemoryStore:
    """The state that runs share. All their models together take `slots` open calls."""

    def __init__(self, slots: int) -> None:
        self.slots, self.model_calls = slots, _Expiring()
        self.cache: dict[str, Reply] = {}
        self.flights: dict[str, tuple[str, _Expiring]] = {}  # the call that makes each reply
        self.locks = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self.runs: dict[str, MemoryRunStore] = {}
        self.births = count(1)

    def run(self, name: str) -> "MemoryRunStore":
        if name not in self.runs:
            self.runs[name] = MemoryRunStore(self, name)
        return self.runs[name]


@dataclass
class _OpenJob:
    job: Job
    step: Step
    due: float  # when its lease runs out
    holder: str | None = None
    child: str | None = None
    stalls: int = 0
    resends: int = 0
    dead: bool = False

    @property
    def waits_to_call(self) -> bool:
        return not (self.holder or self.dead) and self.step in ("mutate", "evaluate_shard")


@dataclass
class _Contents:
    """The contents are what a run loses when another replaces it."""

    log: list[tuple[bytes, LogEntry]] = field(default_factory=list)
    tables: dict[Table, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    jobs: dict[int, _OpenJob] = field(default_factory=dict)
    last_job: int = 0
    standing: dict[str, int | str] = field(default_factory=dict)  # the next rung, or the end
    archives: dict[int, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    bests: dict[str, dict[str, float]] = field(default_factory=dict)
    topics: set[str] = field(default_factory=set)
    selected_at: bytes | None = None


@dataclass
class _Spend:
    """The spend outlives a replacement, and ends with a deletion."""

    counters: Counter[str] = field(default_factory=Counter)  # named as in `UsageCounters`
    ceilings: dict[str, int] = field(default_factory=dict)  # of unsettled calls
    bounds: defaultdict[Kind, Bound] = field(default_factory=lambda: defaultdict(Bound))
    open: dict[Kind, _Expiring] = field(
        default_factory=lambda: {kind: _Expiring() for kind in get_args(Kind)}
    )
    seconds: float = 0


class MemoryRunStore:
    """The `StoredRun` in memory. No write awaits anything that waits, so each is atomic."""

    def __init__(self, store: MemoryStore, name: str) -> None:
        self.store, self.name = store, name
        self.contents, self._spend = _Contents(), _Spend()
        self._head: Head | None = None
        self._owner: str | None = None
        self.owned_until = self.scheduled = self._worked = -inf
        self._ticked: float | None = None
        self._claims = 0
        self._logged, self._logged_or_claimed = asyncio.Event(), asyncio.Event()

    async def head(self) -> Head | None:
        return self._head

    async def create(
        self,
        started: log_entries.Started,
        identity: Identity,
        seeds: Sequence[CandidateRecord],
        rows: Sequence[Example],
        replacing: Head | None = None,
    ) -> bool:
        known = self._head
        if (known and known.birth) != (replacing and replacing.birth):
            return False
        if known and known.has_scores:
            return False
        self.contents = _Contents()
        birth = str(next(self.store.births))
        self._activate(Head(birth, identity, started.spec, "running", False), started)
        for seed in seeds:
            self._enter(log_entries.Entered(entry=seed))
        self.contents.tables["rows"] = {row.id: row for row in rows}
        return True

    async def resume(self, known: Head, started: log_entries.Started) -> bool:
        if known.state == "failed":
            await self.retry()
        if not (self._head and self._head.birth == known.birth):
            return False
        self._activate(self._head, started)
        return True

    async def retry(self) -> int:
        dead = [each for each in self.contents.jobs.values() if each.dead]
        for each in dead:
            each.dead, each.due = False, _now()
            self._log(log_entries.Retried(job=each.job.id))
        return len(dead)

    async def halt(self, halted: log_entries.Halted, writer: Writer | None = None) -> None:
        cancels = halted.state == "cancelled" and self._state not in ("finished", "cancelled")
        if not (self._head and (self._state == "running" or cancels)):
            return
        if writer and not self._may_write(writer):
            return
        self._tick()
        self._head = replace(self._head, state=halted.state)
        self._owner = self._ticked = None
        for each in self.contents.jobs.values():
            each.holder = None
        if halted.state == "finished":
            self.contents.jobs.clear()
        self._log(halted)

    async def delete(self, known: Head, *, abandoned: bool) -> bool:
        if self._head is None:
            return True
        if self._head.birth != known.birth or (self._state == "running" and not abandoned):
            return False
        self._head = self._owner = None
        self.contents, self._spend = _Contents(), _Spend()
        return True

    async def fetch(self, table: Table, kind: type[R], fields: Sequence[str]) -> list[R | None]:
        return list(map(self.contents.tables[table].get, fields))

    async def some_candidates(self, limit: int) -> list[CandidateRecord]:
        return list(self.contents.tables["entries"].values())[-limit:]

    async def elites(self, island: int, limit: int) -> list[str]:
        archive = self.contents.archives[island]
        return sorted(archive, key=lambda each: (archive[each], each), reverse=True)[:limit]

    async def best_fields(self, problem: str) -> dict[str, float]:
        return self.contents.bests.get(problem, {})

    async def read_log(self, after: bytes) -> LogPage | None:
        if self._head is None:
            return None
        now, spend = _now(), self._spend
        counters = {
            **spend.counters,
            **{f"open_{kind}s": calls.count(now) for kind, calls in spend.open.items()},
            "millis": durations.millis(spend.seconds + self._since_tick()),
            "unsettled": len(spend.ceilings),
            "waiting": sum(each.waits_to_call for each in self.contents.jobs.values()),
            "neighbours": sum(
                run._state == "running" for run in self.store.runs.values() if run is not self
            ),
        }
        entries = self.contents.log[_sequence(after) :]
        silences = (now - self.scheduled, now - self._worked)
        birth = self._head.birth.encode()
        return LogPage(birth, entries, usage_from(counters), *silences, self._claims)

    async def wait(self, seconds: float, position: bytes, claims: int | None) -> None:
        if _sequence(position) < len(self.contents.log) or claims not in (None, self._claims):
            return
        change = self._logged if claims is None else self._logged_or_claimed
        change.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await change.wait()

    async def own(self, owner: Writer, *, take: bool) -> list[Overdue] | None:
        now = _now()
        vacant = self._state == "running" and (self._owner is None or self.owned_until < now)
        if not (self._may_write(owner) or (take and vacant)):
            return None
        after_outage = now - self.scheduled >= durations.OWNERSHIP
        self._owner, self.owned_until, self.scheduled = owner.token, now + durations.OWNERSHIP, now
        if self._ticked is not None:  # the clock starts with the first claim
            self._tick()
        overdue, until = [], now + durations.RESPITE if after_outage else now
        for each in self.contents.jobs.values():
            if each.dead or each.due > until:
                continue
            if each.holder and after_outage:
                each.due = until
                continue
            if each.holder:
                each.holder, each.resends, each.stalls = None, 0, each.stalls + 1
            each.resends, each.due = each.resends + 1, now + durations.LEASE
            overdue.append(Overdue(each.job.id, each.step, each.stalls, each.resends))
        return overdue

    async def disown(self, owner: Writer) -> None:
        if self._may_write(owner):
            self._owner = None

    async def admit(self, owner: Writer, admitted: log_entries.Admitted) -> bool:
        if not self._may_write(owner):
            return False
        if (job := admitted.job).id > self.contents.last_job:
            self.contents.last_job = job.id
            self.contents.jobs[job.id] = _OpenJob(job, job.first_step, _now() + durations.LEASE)
            self._log(admitted)
        return True

    async def dead_letter(self, owner: Writer, entry: log_entries.DeadLettered) -> None:
        found = self.contents.jobs.get(entry.job)
        if found and not found.dead and self._may_write(owner):
            found.dead, found.holder, found.resends, found.stalls = True, None, 0, 0
            self._log(entry)

    async def select(self, owner: Writer, selected: log_entries.Selected, position: bytes) -> bool:
        if not self._may_write(owner):
            return False
        if self.contents.selected_at != position:
            self.contents.selected_at = position
            self.contents.jobs.clear()
            self._log(selected)
        return True

    async def decide(
        self, writer: Writer, decided: log_entries.Decided, quality: float, islands: Sequence[int]
    ) -> bool:
        standing, candidate = self.contents.standing, decided.candidate
        pruned = f"pruned at {decided.rung}"
        open_to = (decided.rung, pruned) if decided.verdict == "forced" else (decided.rung,)
        if not (standing.get(candidate) in open_to and self._may_write(writer)):
            return False
        if decided.verdict == "archived":
            standing[candidate] = "archived"
            for island in islands:
                self.contents.archives[island][candidate] = quality
        else:
            standing[candidate] = pruned if decided.verdict == "pruned" else decided.rung + 1
        self._log(decided)
        return True

    async def note(self, writer: Writer, topic: str, entry: LogEntry) -> None:
        if self._may_write(writer) and topic not in self.contents.topics:
            self.contents.topics.add(topic)
            self._log(entry)

    async def claim(self, holder: Writer, step: Step, poison_stalls: int | None) -> Claim | None:
        found, head = self.contents.jobs.get(holder.job or 0), self._head
        if not (head and head.state == "running" and found and found.step == step):
            return None
        if found.dead or found.holder not in (None, holder.token):
            return None
        if poison_stalls is not None and found.stalls >= poison_stalls:
            raise PossiblePoisonJob
        found.holder, found.due, self._worked = holder.token, _now() + durations.LEASE, _now()
        self._tick()
        self._claims += 1
        self._logged_or_claimed.set()
        return Claim(head.birth.encode(), head.spec, found.job, found.child)

    async def renew(self, holder: Writer, calls: Iterable[Call]) -> bool:
        for call in calls:
            self._spend.open[call.kind].renew(call.id)
            self.store.model_calls.renew(call.id)
        if held := self._held(holder):
            held.due, self._worked = _now() + durations.LEASE, _now()
        return self._state in ("running", "paused") and holder.job in self.contents.jobs

    async def release(self, holder: Writer, delay: float) -> None:
        if held := self._held(holder):
            held.holder, held.resends, held.due = None, 0, _now() + delay

    async def advance(self, holder: Writer, step: Step | None, closed: log_entries.Closed) -> bool:
        if not (held := self._held(holder)):
            return False
        if step:
            due = _now() + durations.LEASE
            self.contents.jobs[held.job.id] = _OpenJob(held.job, step, due, child=held.child)
        else:
            del self.contents.jobs[held.job.id]
            self._log(closed)
        return True

    async def enter(
        self,
        holder: Writer,
        children: Sequence[Child],
        bill: log_entries.Billed,
        closed: log_entries.Closed,
        trace: Trace | None,
    ) -> bool:
        if not (held := self._held(holder)):
            return False
        self._log(bill)
        for entered, refused in children:
            if entered and entered.record.id not in self.contents.standing:
                held.child = held.child or entered.record.id
                self._enter(entered)
            else:
                self._log(refused)
        if held.child and trace:
            self.contents.tables["traces"][proposal_field(bill.job)] = trace
        await self.advance(holder, "evaluate_shard" if held.child else None, closed)
        return held.child is not None

    async def record(
        self,
        birth: bytes,
        scored: log_entries.Scored,
        trace: Trace,
        *,
        hit: bool,
        problem: str | None,
        within: float = 0,
    ) -> None:
        name, tables = result_field(scored.candidate, scored.row), self.contents.tables
        head, score = self._head, scored.outcome.score
        if head is None or head.birth != birth.decode():
            return
        if (known := tables["scores"].get(name)) and not known.is_due(scored.outcome.retry):
            return
        tables["scores"][name], tables["traces"][name] = scored.outcome, trace
        self._spend.counters["cache_hits"] += hit
        if score is not None and not head.has_scores:
            self._head = replace(head, has_scores=True)
        if score is not None and problem:
            ranked = [*self.contents.bests.get(problem, {}).items(), (name, score)]
            ranked.sort(key=lambda each: -each[1])
            self.contents.bests[problem] = dict(ranked[:_BEST_RESULTS])
        self._log(scored)

    async def migrate(self, holder: Writer, move: log_entries.Migrated) -> None:
        source, target = (self.contents.archives[each] for each in (move.source, move.target))
        if self._held(holder) and move.candidate not in target:
            target[move.candidate] = source[move.candidate]
            self._log(move)

    async def cached(self, cache_key: str) -> Reply | None:
        return self.store.cache.get(cache_key)

    async def reserve(
        self,
        holder: Writer,
        call: Call,
        allowance: Allowance,
        *,
        more_wait: bool,
        within: float = 0,
    ) -> Reservation:
        store, spend = self.store, self._spend
        if call.id in spend.ceilings:
            return Reservation("granted")
        if not self._held(holder):
            return Reservation("stale")
        if refusal := self._refusal(call, allowance):
            return refusal
        if call.lane:
            store.model_calls.add(call.id)
            if call.kind == "eval":
                spend.counters["capacity"] = store.slots
        spend.ceilings[call.id] = ceiling = nanos(call.ceiling)
        spend.open[call.kind].add(call.id)
        spend.counters[f"{call.kind}s"] += 1
        spend.counters["held_cost"] += spend.bounds[call.kind].hold(ceiling, 1)
        counters, held = spend.counters, spend.bounds[call.kind].held_by(ceiling)
        if call.kind == "reflection":
            counters["reflection_hold"] = held
        elif call.kind == "eval":
            counters["eval_hold"] = mean_hold(counters["eval_hold"], held, counters["evals"])
        if call.cache_key:
            store.flights[call.cache_key] = call.id, spend.open[call.kind]
        return Reservation("granted")

    async def settle(
        self, call: Call, epoch: int, settlement: Settlement, within: float = 0
    ) -> str:
        store, spend, counters = self.store, self._spend, self._spend.counters
        spend.open[call.kind].discard(call.id)
        store.model_calls.discard(call.id)
        if (flight := store.flights.get(call.cache_key)) and flight[0] == call.id:
            del store.flights[call.cache_key]
        if (ceiling := spend.ceilings.get(call.id)) is None:
            return ""
        bound = spend.bounds[call.kind]
        if settlement.ending == "lost":  # it may have been billed, so it stays counted and held
            counters["lost_cost"] += bound.held_by(ceiling)
            counters["lost_evals"] += call.kind == "eval"
            return ""
        counters["held_cost"] += bound.hold(spend.ceilings.pop(call.id), -1)
        if settlement.ending == "refused":
            counters[f"{call.kind}s"] -= 1
            return ""
        counters["tokens"] += settlement.tokens
        role = "eval" if call.kind in ("turn", "trial") else call.kind
        if role == call.kind:
            counters["call_millis"] += settlement.millis
        if role != "eval":
            counters[f"{role}_tokens"] += settlement.tokens
        cost = bound.held_by(ceiling) if settlement.nanos is None else settlement.nanos
        counters["unpriced"] += settlement.nanos is None and not ceiling
        counters[f"{role}_cost"] += cost
        counters["saving"] += settlement.saving
        if ceiling:
            counters["held_cost"] += bound.learn(ceiling, cost)
        if settlement.reply:
            store.cache.setdefault(call.cache_key, settlement.reply)
        return ""

    def serial_lock(self, name: str) -> AbstractAsyncContextManager[object]:
        return self.store.locks[name]

    def _refusal(self, call: Call, allowance: Allowance) -> Reservation | None:
        """Return why the call may not be sent now, if it may not."""
        store, counters, now = self.store, self._spend.counters, _now()
        if call.cache_key and call.cache_key in store.cache:
            return Reservation("cached")
        if (flight := store.flights.get(call.cache_key)) and flight[1].has(flight[0], now):
            return Reservation("in flight")
        most = allowance.evals
        if call.kind == "eval" and most is not None and counters["evals"] >= most:
            return Reservation("max_evals")
        self._worked = now
        opened = {kind: calls.count(now) for kind, calls in self._spend.open.items()}
        bound = self._spend.bounds[call.kind]
        is_unconfirmed = call.ceiling and opened[call.kind] >= bound.widest
        cost = counters["held_cost"] + bound.held_by(nanos(call.ceiling))
        cost += sum(counters.get(f"{kind}_cost", 0) for kind in opened)
        episodes, turns = opened.pop("eval"), opened.pop("turn")
        open_calls = sum(opened.values()) + (turns if call.kind == "turn" else max(episodes, turns))
        too_expensive = allowance.nanos is not None and cost > allowance.nanos
        if too_expensive and not open_calls:  # open calls settle below their ceilings
            return Reservation("max_cost")
        no_slot = call.lane and store.model_calls.count(now) >= store.slots
        if (
            too_expensive
            or is_unconfirmed
            or no_slot
            or open_calls >= (allowance.open_calls or inf)
        ):
            # The run's own settlements wake its waiting calls, so it need not poll often.
            return Reservation("busy", room=0, retry_after=durations.RENEWAL)
        return None

    @property
    def _state(self) -> str | None:
        return self._head.state if self._head else None

    def _held(self, holder: Writer) -> _OpenJob | None:
        found = self.contents.jobs.get(holder.job or 0)
        return found if found and found.holder == holder.token else None

    def _may_write(self, writer: Writer) -> bool:
        if writer.job is None:
            return self._owner == writer.token and self.owned_until >= _now()
        return self._held(writer) is not None

    def _activate(self, head: Head, started: log_entries.Started) -> None:
        self._head = replace(head, spec=started.spec, state="running")
        self._owner = self._ticked = None
        self.scheduled = self._worked = _now()
        for bound in self._spend.bounds.values():  # a resume may bring another model
            bound.confirmed = 0
        for each in self.contents.jobs.values():
            each.holder, each.resends, each.stalls, each.due = None, 0, 0, _now()
        self._log(started)

    def _enter(self, entered: log_entries.Entered) -> None:
        self.contents.tables["entries"][entered.record.id] = entered.record
        self.contents.standing[entered.record.id] = 0
        self._log(entered)

    def _log(self, entry: LogEntry) -> None:
        log = self.contents.log
        log.append((b"%d-%d" % (durations.millis(_now()), len(log) + 1), entry))
        self._logged.set()
        self._logged_or_claimed.set()

    def _since_tick(self) -> float:
        return 0 if self._ticked is None else min(_LONGEST_TICK, _now() - self._ticked)

    def _tick(self) -> None:
        self._spend.seconds += self._since_tick()
        self._ticked = _now()


def _sequence(position: bytes) -> int:
    """Return how many entries the log has up to this position."""
    return int(position.partition(b"-")[2])
