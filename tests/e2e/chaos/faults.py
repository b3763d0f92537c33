"""What can befall a fleet. Each fault returns once it is dealt, and does not wait for recovery."""

import os
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil

from evofleet.pipelines.queue_names import QUEUES
from tests.services import end

BROKER_QUEUES = [f"evofleet:broker:{queue}" for queue in QUEUES]
DURABLE = ("--appendonly", "yes", "--appendfsync", "no")  # outlives kill -9, if not a power cut


class Havoc:
    def __init__(self, services, rng):
        self.services, self.rng, self.dealt = services, rng, Counter()
        services.redis(*DURABLE)
        self.supervisor = services.start("evofleet", "worker", "--processes", 3)
        self.schedulers = [self._start_scheduler() for _ in range(2)]
        self.frozen = {}  # the time at which each process thaws
        self.in_flight = Counter()  # by cache key, the faults that struck while a call was open
        services.await_workers(3)

    @property
    def faults(self):
        workers = [self.kill_worker, self.kill_worker, self.freeze_worker, self.drain_worker]
        schedulers = [self.kill_scheduler, self.freeze_scheduler]
        messages = [self.drop_message, self.double_message]
        return [*workers, *schedulers, *messages, *messages, self.restart_redis, self.fill_redis]

    def deal(self, fault):
        if struck := fault():
            self.dealt[fault.__name__] += 1
        return struck

    def workers(self):
        children = psutil.Process(self.supervisor.pid).children()
        return sorted(child.pid for child in children if child.pid not in self.frozen)

    def kill_worker(self):
        return self._signal(self.workers(), signal.SIGKILL)

    def kill_all_workers(self):
        return sum(bool(self._signal([pid], signal.SIGKILL)) for pid in self.workers())

    def drain_worker(self):
        return self._signal(self.workers(), signal.SIGTERM)

    def freeze_worker(self):
        return self._freeze(self.workers()[1:])

    def kill_scheduler(self, place=None):
        place = self.rng.randrange(2) if place is None else place
        end(self.schedulers[place])
        self.frozen.pop(self.schedulers[place].pid, None)
        self.schedulers[place] = self._start_scheduler()
        return True

    def freeze_scheduler(self):
        return self._freeze([each.pid for each in self.schedulers if each.pid not in self.frozen])

    def drop_message(self):
        """As a rival consumer, since a message hardly rests in its queue."""
        return self.services.database.brpop(BROKER_QUEUES, timeout=2)

    def double_message(self):
        if taken := self.drop_message():
            self.services.database.lpush(taken[0], taken[1], taken[1])
        return taken

    def restart_redis(self):
        self._note_open_calls()
        end(self.services.server)
        time.sleep(self.rng.choice((0, 0, 1, 4)))
        self.services.redis(*DURABLE)
        self._note_open_calls()
        return True

    def fill_redis(self):
        self.services.database.config_set("maxmemory", 1)
        time.sleep(self.rng.uniform(0.5, 2))
        self.services.database.config_set("maxmemory", 0)
        return True

    def thaw(self, *, everyone=False):
        for pid, until in list(self.frozen.items()):
            if everyone or until <= time.monotonic():
                os.kill(pid, signal.SIGCONT)
                del self.frozen[pid]

    def _start_scheduler(self):
        return self.services.start("evofleet", "scheduler", "--log-level", "debug")

    def _freeze(self, pids):
        """For less than a lease, or for longer."""
        if pid := self._signal(pids, signal.SIGSTOP):
            self.frozen[pid] = time.monotonic() + self.rng.uniform(1, 12)
        return pid

    def _signal(self, pids, number):
        with suppress(ProcessLookupError):  # it had just ended
            if pids:
                os.kill(pid := self.rng.choice(pids), number)
                if number != signal.SIGTERM:
                    self._note_open_calls()
                return pid
        return None

    def _note_open_calls(self):
        flights = self.services.database.scan_iter("evofleet:flight:*", count=10_000)
        self.in_flight.update({key.decode().rpartition(":")[2] for key in flights})
