"""Runs on a fleet that is under a seeded storm of faults, while 20% of provider calls fail."""

import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from random import Random

import evofleet
from evofleet.testing import Provider, Response, World
from tests.e2e.chaos import audit
from tests.e2e.chaos.faults import Havoc
from tests.services import Services
from tests.support import HARD, Runner, log_of, wait_for

_WORLD = replace(HARD, task_seconds=0.2, reflection_seconds=0.5)
_PRICED = {
    "task_price": (1000, 2000),
    "reflection_price": (1000, 2000),
    "task_params": {"max_tokens": 8},
    "reflection_params": {"max_tokens": 200},
}
_AT_ONCE = 3


@dataclass
class Subject:
    """One run, with a provider of its own."""

    provider: Provider
    limits: dict
    handle: evofleet.Run = None
    sent: list = field(default_factory=list)
    sent_after_reply: list = field(default_factory=list)
    seen: list = field(default_factory=list)


@dataclass
class Report:
    faults: dict
    runs: int
    calls: int
    repeats: int
    handovers: int  # of a run to another owner
    leaked: list
    recoveries: list  # seconds from a kill until all that the victim held was taken up


class Storm:
    def __init__(self, seed, evals):
        self.rng, self.evals = Random(seed), evals
        self.subjects, self.recoveries = [], []

    def blow(self, faults, *, timed_kills=0):
        with ExitStack() as self.stack:
            self.services = self.stack.enter_context(Services())
            self.havoc = havoc = Havoc(self.services, self.rng)
            deck = []
            while (dealt := havoc.dealt.total()) < faults:
                self._keep_busy()
                time.sleep(self.rng.uniform(0.2, 2))
                havoc.thaw()
                if len(self.recoveries) < timed_kills * dealt // faults:
                    self._time_a_kill()
                    continue
                deck = deck or self.rng.sample(havoc.faults, len(havoc.faults))
                if havoc.deal(deck[-1]):  # else it found no victim, and is tried again
                    deck.pop()
            havoc.thaw(everyone=True)
            return self._audit()

    def _keep_busy(self):
        running = [s for s in self.subjects if not (s.seen and s.seen[-1].kind == "halted")]
        for subject in running:
            log = log_of(self.services.url, subject.handle.name)
            assert log[: len(subject.seen)] == subject.seen, "a log entry was lost or changed"
            subject.seen = log
        for _ in range(_AT_ONCE - len(running)):
            self._submit()

    def _submit(self):
        number = len(self.subjects)
        limits = {"max_evals": self.evals} | ({"max_cost": self.evals / 8} if number % 2 else {})
        provider = self.stack.enter_context(Provider(World(_WORLD, number)))
        subject, luck = Subject(provider, limits), Random(number)

        def script(request):
            if luck.random() < 0.2:
                return Response("chaos", status=luck.choice((429, 500, 503)))
            if not request.is_reflection:
                key = audit.cache_key(request, provider.url)
                if key in subject.sent and audit.is_recorded(self.services.database, key):
                    subject.sent_after_reply.append(key)
                subject.sent.append(key)
            return None

        provider.script = script
        shape = {"islands": 1 + number % 3, "concurrency": (None, 16)[number % 2], "retries": 20}
        options = {"name": f"storm-{number}", "test": provider.world.test, **shape, **_PRICED}
        subject.handle = Runner(self.services.url).submit(provider, **options, **limits)
        self.subjects.append(subject)

    def _time_a_kill(self):
        """Of every worker, or of both schedulers, with no other fault until work has resumed."""
        havoc, database = self.havoc, self.services.database
        havoc.thaw(everyone=True)
        self.services.await_workers(3)
        kind = "owner" if len(self.recoveries) % 2 else "holders"

        def claims():
            keys = list(database.scan_iter(f"evofleet:*:{kind}", count=10_000))
            if kind == "owner":
                return {(key, "", database.get(key)) for key in keys}
            return {(key, *held) for key in keys for held in database.hgetall(key).items()}

        def is_resumed(key, job, token):
            run, now = key.removesuffix(kind.encode()), claims()
            if database.hget(run + b"meta", "state") != b"running":
                return True
            closed = job and not database.hexists(run + b"jobs", job)
            return closed or any(c[:2] == (key, job) and c[2] not in (token, None) for c in now)

        wait_for(lambda: self._keep_busy() or claims())
        killed, before = time.monotonic(), claims()
        if kind == "owner":
            havoc.dealt["kill_scheduler"] += sum(havoc.kill_scheduler(place) for place in (0, 1))
        else:
            havoc.dealt["kill_worker"] += havoc.kill_all_workers()
        while before := {claim for claim in before if not is_resumed(*claim)}:
            assert time.monotonic() - killed < 120, before
            time.sleep(0.1)
        self.recoveries.append(round(time.monotonic() - killed, 1))

    def _audit(self):
        services, repeats, handovers = self.services, 0, 0
        for subject in self.subjects:
            result, stats = subject.handle.result(timeout=300), subject.provider.stats
            dollars = (stats.input_tokens + 2 * stats.output_tokens) / 1000
            audit.check_budget(result, subject.limits, stats, dollars)
            audit.check_log(log_of(services.url, subject.handle.name), subject.seen)
            repeats += audit.repeats(subject.sent, subject.sent_after_reply, self.havoc.in_flight)
            handovers += audit.check_owners(services.logs(), subject.handle.name)
            subject.handle.delete()
        with suppress(AssertionError):  # the report names what did not drain
            wait_for(lambda: not audit.leaked_keys(services.database), seconds=30, every=0.5)
        leaked = audit.leaked_keys(services.database)
        calls = sum(len(subject.sent) for subject in self.subjects)
        return Report(
            dict(self.havoc.dealt),
            len(self.subjects),
            calls,
            repeats,
            handovers,
            leaked,
            self.recoveries,
        )
