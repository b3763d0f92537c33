"""One run in Redis. Each write encodes its arguments for the script of its name in `lua/`."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from itertools import chain
from typing import Any
from uuid import uuid4

import msgpack

from evofleet.infra.durations import millis
from evofleet.infra.store import account, cache, limiter, serial_lock
from evofleet.infra.store.account import Part
from evofleet.infra.store.calls import Allowance, Call, Reply, Reservation, Settlement
from evofleet.infra.store.codec import LARGEST_SPEC, R, pack, unpack, unpack_entry
from evofleet.infra.store.connection import BATCH_BYTES, Argument, Store
from evofleet.infra.store.money import usage_from
from evofleet.infra.store.protocols import (
    LOG_START,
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
from evofleet.infra.store.staging import Staging
from evofleet.pipelines.config.fingerprint import Identity
from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.outcomes import Trace
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.jobs import Job, Step

_PAGE = 2000  # log entries
_MOST_FIELDS = 1000  # in one read of a table


@dataclass(frozen=True)
class RunStore:
    """The `StoredRun` on Redis. The protocol says what each method does."""

    store: Store
    name: str

    def key(self, name: str) -> str:
        return self.store.key(f"{{{self.name}}}:{name}")

    async def call(self, script: str, *args: Argument | None) -> Any:
        """Run a script on this run. It gets None as ''."""
        given = ("" if each is None else each for each in args)
        return await self.store.call(script, *given, run_keys=self.key(""))

    async def head(self) -> Head | None:
        fields = ("birth", "identity", "spec", "state", "successes")
        birth, identity, spec, state, successes = await self.store.redis.hmget(
            self.key("meta"), fields
        )
        if birth is None:
            return None
        return Head(
            birth=birth.decode(),
            identity=unpack(Identity, identity),
            spec=unpack(Spec, spec),
            state=state.decode(),
            has_scores=int(successes or 0) > 0,
        )

    async def create(
        self,
        started: log_entries.Started,
        identity: Identity,
        seeds: Sequence[CandidateRecord],
        rows: Sequence[Example],
        replacing: Head | None = None,
    ) -> bool:
        spec, islands = _packed_spec(started.spec), started.spec.search.islands
        births = (uuid4().hex, replacing.birth if replacing else "")
        log = (started, *(log_entries.Entered(entry=seed) for seed in seeds))
        async with Staging(self.store, self.key("")) as staging:
            await staging.write("rows", ((row.id, pack(row)) for row in rows))
            await staging.write("entries", ((seed.id, pack(seed)) for seed in seeds))
            await staging.write("standing", ((seed.id, 0) for seed in seeds))
            await staging.write("log", (("*", pack(entry)) for entry in log))
            return bool(await staging.call("create", *births, pack(identity), spec, islands))

    async def resume(self, known: Head, started: log_entries.Started) -> bool:
        spec = _packed_spec(started.spec)
        if known.state == "failed":
            await self.retry()
        return bool(await self.call("resume", known.birth, spec, pack(started)))

    async def retry(self) -> int:
        dead = await self.store.redis.hkeys(self.key("dead"))
        for job in dead:
            await self.call("retry", job, pack(log_entries.Retried(job=int(job))))
        return len(dead)

    async def halt(self, halted: log_entries.Halted, writer: Writer | None = None) -> None:
        await self._write("halt", writer or Writer(""), halted.state, pack(halted))

    async def delete(self, known: Head, *, abandoned: bool) -> bool:
        return bool(await self.call("delete", known.birth, int(abandoned)))

    async def fetch(self, table: Table, kind: type[R], fields: Sequence[str]) -> list[R | None]:
        names = [field.encode() for field in fields]  # redis-py takes several times as long
        values = []
        for start in range(0, len(names), _MOST_FIELDS):
            some = names[start : start + _MOST_FIELDS]
            values += await self.store.redis.hmget(self.key(table), some)
        # Most of a candidate's outcomes are equal to some other, and a record cannot change.
        records = {value: unpack(kind, value) for value in set(values) if value}
        return [records.get(value) for value in values]

    async def some_candidates(self, limit: int) -> list[CandidateRecord]:
        ids = await self.store.redis.hrandfield(self.key("entries"), limit)
        found = await self.fetch("entries", CandidateRecord, [each.decode() for each in ids])
        return [record for record in found if record]

    async def elites(self, island: int, limit: int) -> list[str]:
        best = await self.store.redis.zrevrange(self.key(f"archive:{island}"), 0, limit - 1)
        return [candidate.decode() for candidate in best]

    async def best_fields(self, problem: str) -> dict[str, float]:
        packed = await self.store.redis.hget(self.key("bests"), problem)
        return {field: float(score) for score, field in msgpack.unpackb(packed)} if packed else {}

    async def read_log(self, after: bytes) -> LogPage | None:
        page = await self.call("read", after, _PAGE, BATCH_BYTES)
        if page is None:
            return None
        birth, packed, pairs, is_last = page
        flat = msgpack.unpackb(packed, raw=True)
        positions, values = flat[::2], flat[1::2]
        # The page starts with the entry at `after`, which shows that the log still has it.
        known = int(after != LOG_START)
        lost = bool(known) and positions[:1] != [after]
        counters = dict(zip(map(bytes.decode, pairs[::2]), pairs[1::2], strict=True))
        return LogPage(
            birth,
            zip(positions[known:], map(unpack_entry, values[known:]), strict=True),
            unscheduled=counters.pop("unscheduled") / 1000,
            unworked=counters.pop("unworked") / 1000,
            claims=counters.pop("claims"),
            usage=usage_from(counters),
            is_last=bool(is_last),
            lost_position=lost,
        )

    async def wait(self, seconds: float, position: bytes, claims: int | None) -> None:
        streams = {self.key("log"): position}
        if claims is not None:
            streams[self.key("claims")] = b"0-%d" % claims
        await self.store.redis.xread(streams, count=1, block=int(seconds * 1000))

    async def own(self, owner: Writer, *, take: bool) -> list[Overdue] | None:
        due = await self.call("own", owner.token, int(take))
        if due is None:
            return None
        return [Overdue(job, step.decode(), *counts) for job, step, *counts in due]

    async def disown(self, owner: Writer) -> None:
        await self.call("disown", owner.token)

    async def admit(self, owner: Writer, admitted: log_entries.Admitted) -> bool:
        job = admitted.job
        opened = (job.id, pack(job), job.first_step, pack(admitted))
        dequeued = (job.island, job.candidate, job.rung)
        return bool(await self.call("admit", owner.token, *opened, *dequeued))

    async def dead_letter(self, owner: Writer, entry: log_entries.DeadLettered) -> None:
        await self.call("dead_letter", owner.token, entry.job, pack(entry))

    async def select(self, owner: Writer, selected: log_entries.Selected, position: bytes) -> bool:
        return bool(await self.call("select", owner.token, position, pack(selected)))

    async def decide(
        self, writer: Writer, decided: log_entries.Decided, quality: float, islands: Sequence[int]
    ) -> bool:
        verdict = (decided.candidate, decided.rung, decided.verdict, pack(decided))
        return bool(await self._write("decide", writer, *verdict, quality, *islands))

    async def note(self, writer: Writer, topic: str, entry: log_entries.LogEntry) -> None:
        await self._write("note", writer, topic, pack(entry))

    async def claim(self, holder: Writer, step: Step, poison_stalls: int | None) -> Claim | None:
        claimed = await self._write("claim", holder, step, poison_stalls)
        if claimed is None:
            return None
        if claimed == b"poison":
            raise PossiblePoisonJob
        birth, spec, job, child = claimed
        return Claim(birth, unpack(Spec, spec), unpack(Job, job), child and child.decode())

    async def renew(self, holder: Writer, calls: Iterable[Call]) -> bool:
        each = ((c.id, c.kind, c.cache_key, c.lane.id if c.lane else None) for c in calls)
        return bool(await self._write("renew", holder, *chain.from_iterable(each)))

    async def release(self, holder: Writer, delay: float) -> None:
        await self._write("release", holder, millis(delay))

    async def advance(self, holder: Writer, step: Step | None, closed: log_entries.Closed) -> bool:
        return bool(await self._write("advance", holder, step, pack(closed)))

    async def enter(
        self,
        holder: Writer,
        children: Sequence[Child],
        bill: log_entries.Billed,
        closed: log_entries.Closed,
        trace: Trace | None,
    ) -> bool:
        arguments: list[Argument] = []
        for entered, refused in children:
            new = (entered.record.id, pack(entered.record), pack(entered)) if entered else ("",) * 3
            arguments += *new, pack(refused)
        kept = (proposal_field(bill.job), pack(trace) if trace else None)
        return bool(await self._write("enter", holder, pack(closed), pack(bill), *kept, *arguments))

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
        result = {
            "birth": birth,
            "field": result_field(scored.candidate, scored.row),
            "outcome": pack(scored.outcome),
            "trace": pack(trace),
            "entry": pack(scored),
            "score": scored.outcome.score,
            "hit": hit,
            "problem": problem,
        }
        await account.submit(self.store, self.key(""), Part.RECORD, result, within)

    async def migrate(self, holder: Writer, move: log_entries.Migrated) -> None:
        await self._write("migrate", holder, move.candidate, move.source, move.target, pack(move))

    async def cached(self, cache_key: str) -> Reply | None:
        return await cache.get(self.store, cache_key)

    async def reserve(
        self,
        holder: Writer,
        call: Call,
        allowance: Allowance,
        *,
        more_wait: bool,
        within: float = 0,
    ) -> Reservation:
        fields = account.reservation(holder, call, allowance, more_wait=more_wait)
        answer = await account.submit(self.store, self.key(""), Part.RESERVE, fields, within)
        return account.answer_to_reservation(answer)

    async def settle(
        self, call: Call, epoch: int, settlement: Settlement, within: float = 0
    ) -> str:
        fields = account.settlement(call, epoch, settlement)
        next_run, sample = await account.submit(
            self.store, self.key(""), Part.SETTLE, fields, within
        )
        if call.lane and sample:
            await limiter.learn(self.store, call.lane, sample)
        return str(next_run.decode())

    def serial_lock(self, name: str) -> AbstractAsyncContextManager[object]:
        return serial_lock.hold(self.store, name)

    async def _write(self, script: str, writer: Writer, *args: Argument | None) -> Any:
        return await self.call(script, writer.job, writer.token, *args)


def _packed_spec(spec: Spec) -> bytes:
    packed = pack(spec)
    if len(packed) > LARGEST_SPEC:
        raise BadInput(
            f"the run's settings are larger than {LARGEST_SPEC >> 20} MB. Shorten its JSON schema, "
            "its tools, its labels or its models' parameters"
        )
    return packed
