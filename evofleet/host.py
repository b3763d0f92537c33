"""The installation of evofleet in a host: the user's own Celery app."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any
from uuid import uuid4

from celery import Celery, Task, signals, states
from celery.canvas import Signature
from celery.exceptions import Ignore
from kombu.utils import json

from evofleet.client.build.plan import Plan
from evofleet.client.options.settings import fleet_url
from evofleet.client.runs.backend import Backend
from evofleet.client.runs.launch import launch
from evofleet.client.runs.prepare import prepare_run
from evofleet.client.runs.reader import RunReader, read
from evofleet.infra.redis_url import Address
from evofleet.infra.store import parked_chains
from evofleet.infra.store.connection import Store
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.chain import sent_to
from evofleet.pipelines.errors import BadInput, BadOption, RunFailed, StackError
from evofleet.pipelines.queue_names import CONTROL
from evofleet.workers.process.lifecycle import WorkerLifecycle
from evofleet.workers.process.register import add_tasks
from evofleet.workers.user_code.allowlist import FleetAllowlist

log = logging.getLogger(__name__)

OPTIMIZE, _COLLECT = "evofleet.optimize", "evofleet.collect"


def install(
    app: Celery,
    *,
    redis: str | None = None,
    allow_modules: Iterable[str] | None = None,
    allow_endpoints: Iterable[str] | None = None,
    allow_commands: Iterable[str] | None = None,
) -> "Task[Any, Any]":
    """Add evofleet's tasks to `app`, and change none of its settings.

    Runs are stored in `redis`, and their messages use the app's own broker. The three allowlists
    name the modules, endpoints and commands that a run may use. The arguments default to
    EVOFLEET_REDIS_URL and to EVOFLEET_ALLOW_MODULES, _ENDPOINTS and _COMMANDS.

    Return the task `evofleet.optimize`, which takes the options of `optimize`. What follows it in a
    chain gets the result as a dict once the run has finished, and no worker waits for that.
    """
    if installed := getattr(app, "evofleet", None):
        return installed.task  # type: ignore[no-any-return]
    if not (url := fleet_url(redis)):
        raise BadOption("redis", "is required, or EVOFLEET_REDIS_URL: runs are kept in a Redis")
    allowlist = FleetAllowlist.of(allow_modules, allow_endpoints, allow_commands)
    installation = Installation(app, WorkerLifecycle(Address(url), allowlist))
    app.evofleet = installation  # type: ignore[attr-defined]
    return installation.task


class Installation:
    """The registration of the tasks that make a whole run one step of a host's chain.

    `optimize` starts a run, and has Celery replace it with `collect` and the rest of its chain.
    That replacement is parked in Redis, and a scheduler sends it when the run has ended.
    """

    def __init__(self, app: Celery, lifecycle: WorkerLifecycle) -> None:
        self._app, self._lifecycle, self.address = app, lifecycle, lifecycle.address
        add_tasks(app, lifecycle)

        # Plain functions, because Celery makes them methods of the task.
        def optimize(task: "Task[Any, Any]", *given: object, **options: object) -> object:
            return self._optimize(task, given, options)

        def apply_async(task: "Task[Any, Any]", *args: Any, **options: Any) -> object:
            own = {} if options.get("queue") else sent_to(CONTROL)
            return app.Task.apply_async(task, *args, **options | own)

        def on_replace(task: "Task[Any, Any]", rest: "Signature[Any]") -> None:
            self._park(task, rest)

        def collect(run: str, ticket: str) -> object:
            return self._collect(run, ticket)

        def after_return(_task: object, state: str, value: object, ticket: str, *_: object) -> None:
            # Any other failure is transient, and the scheduler sends the chain again.
            if state == states.SUCCESS or isinstance(value, RunFailed):
                self._done(ticket)

        usual: dict[str, Any] = {"shared": False, "rate_limit": 0}
        hooks: dict[str, Any] = {"apply_async": apply_async, "on_replace": on_replace}
        self.task: Task[Any, Any] = app.task(name=OPTIMIZE, bind=True, **hooks, **usual)(optimize)  # type: ignore[no-untyped-call]
        app.task(name=_COLLECT, after_return=after_return, **usual)(collect)
        signals.task_revoked.connect(self._revoked)

    def _optimize(
        self, task: "Task[Any, Any]", given: tuple[object, ...], options: dict[str, object]
    ) -> object:
        """Plan the run, and replace this task with `collect`.

        What the chain's previous task returned is the prompt or, if it is a dict, more options.
        """
        for each in given:
            options = (dict(each) if isinstance(each, Mapping) else {"prompt": each}) | options
        if "redis" in options:
            raise BadOption("redis", "is the one that evofleet.install was given")
        # A message that is delivered twice then makes one run.
        name = options.get("name") or f"task-{task.request.id or uuid4()}"[:64]
        plan = prepare_run(
            options | {"name": name, "redis": self.address.url}, self._lifecycle.allowlist.load
        )
        task.request.evofleet_plan = plan  # type: ignore[attr-defined]
        arguments = (plan.name, task.request.id)
        return task.replace(Signature(_COLLECT, arguments, options=sent_to(CONTROL), app=self._app))

    def _park(self, task: "Task[Any, Any]", rest: "Signature[Any]") -> None:
        """Launch the planned run, and store the rest of the chain instead of sending it."""
        if task.request.is_eager or task.request.called_directly:
            raise BadInput(f"{OPTIMIZE} needs a worker. To run in place, call evofleet.optimize")
        try:
            waiter = parked_chains.Waiter(ticket=str(task.request.id), signature=json.dumps(rest))
        except TypeError as error:
            raise BadInput(f"what follows {OPTIMIZE} must have JSON arguments: {error}") from error
        self._lifecycle.loop.run(self._launch(task.request.evofleet_plan, waiter))  # type: ignore[attr-defined]
        raise Ignore

    async def _launch(self, plan: Plan, waiter: parked_chains.Waiter) -> None:
        async with Store.open(self.address, patient=True) as store:
            await launch(RunStore(store, plan.name), plan, alone=False, attended=False)
            await parked_chains.park(RunStore(store, plan.name), waiter)

    def _collect(self, run: str, ticket: str) -> object:
        """Return the run's result as a dict, or ignore the message if it is not due."""
        try:
            if reading := self._lifecycle.loop.run(self._take(run, ticket)):
                return reading.final_result().model_dump(mode="json")
        except StackError as error:
            log.warning("the result of %s is left for another try: %s", run, error)
        raise Ignore

    async def _take(self, run: str, ticket: str) -> RunReader | None:
        """Claim a parked chain, and return its ended run.

        Return None for a duplicate message, or if the run was resumed meanwhile.
        """
        async with Store.open(self.address, patient=True) as store:
            if not await parked_chains.take(store, ticket):
                return None
            try:
                reading = await read(Backend(store, None), RunView(RunStore(store, run)))
            except BadInput as error:
                raise RunFailed(run, "it was deleted") from error
            if reading.has_ended:
                return reading
            await parked_chains.park_again(RunStore(store, run), ticket)  # it was resumed meanwhile
            return None

    def _revoked(self, request: Any, **_: object) -> None:
        if request.task == _COLLECT:
            self._done(request.id)

    def _done(self, ticket: str) -> None:
        """Forget a parked chain. That is safe only once its next task has been sent."""

        async def forget() -> None:
            async with Store.open(self.address, patient=True) as store:
                await parked_chains.done(store, ticket)

        self._lifecycle.loop.run(forget())
