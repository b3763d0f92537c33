"""One worker process: its event loop, and the lease around every step that runs on it."""

import asyncio
import logging
import threading
import time
import traceback
from collections.abc import Callable, Coroutine
from typing import Any
from weakref import WeakValueDictionary

from redis import RedisError

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.models.gateway import Gateway
from evofleet.infra.secrets import redact
from evofleet.infra.store.codec import NewerFormat
from evofleet.infra.store.connection import Address, RunStore, Store
from evofleet.infra.store.leases import Lease
from evofleet.infra.store.meter import LeaseLost, Meter, Turnstile
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.jobs import Step
from evofleet.workers.evaluate_shard import evaluate_shard
from evofleet.workers.migrate import migrate
from evofleet.workers.mutate import mutate
from evofleet.workers.promote import promote
from evofleet.workers.trust import Trust
from evofleet.workers.work import Work

log = logging.getLogger(__name__)

# Each says whether its chain goes on.
PERFORM: dict[Step, Callable[[Work], Coroutine[Any, Any, bool]]] = {
    "mutate": mutate,
    "evaluate_shard": evaluate_shard,
    "promote": promote,
    "migrate": migrate,
}
_HEARTBEAT = 1
_GRACE = 5  # seconds for a lost job's open calls: they are paid for, so their replies are kept


class Runtime:
    """Celery's threads only wait here. All calls share one loop, and so their connections."""

    def __init__(self, address: Address, trust: Trust) -> None:
        self._store, self._trust, self._gateway = Store(address), trust, Gateway()
        self._turnstiles: WeakValueDictionary[str, Turnstile] = WeakValueDictionary()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="evofleet", daemon=True).start()

    def perform(self, step: Step, run: str, job: int) -> bool:
        return asyncio.run_coroutine_threadsafe(self._perform(step, run, job), self._loop).result()

    async def _perform(self, step: Step, run: str, job: int) -> bool:
        lease = await Lease.claim(RunStore(self._store, run), job, step)
        if lease is None:
            return False
        meter = Meter(lease, self._turnstiles.setdefault(run, Turnstile()))
        task = asyncio.create_task(PERFORM[step](Work(lease, meter, self._gateway, self._trust)))
        try:
            return await _while_held(task, meter)
        except LeaseLost:
            log.debug("%s: job %d was taken back during %s", run, job, step)
            task.cancel()
            await meter.abandon()
        except (BadInput, CallFailed) as error:
            await lease.fail(redact(str(error)), bad_input=isinstance(error, BadInput))
        except (RedisError, NewerFormat):
            raise  # the lease runs out, and another worker gets the job
        except Exception:
            await lease.fail(f"{step} crashed:\n{redact(traceback.format_exc())}")
            raise
        finally:
            task.cancel()
        return False


async def _while_held(task: asyncio.Task[bool], meter: Meter) -> bool:
    held = time.monotonic()
    while not (await asyncio.wait([task], timeout=_HEARTBEAT))[0]:
        if await meter.renew():
            held = time.monotonic()
        elif time.monotonic() - held > _GRACE:
            raise LeaseLost
    return task.result()
