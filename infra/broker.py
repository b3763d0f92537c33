"""The Celery app of evofleet's own processes, and the depth of any app's queues."""

from time import sleep
from typing import Any

from celery import Celery
from kombu import Connection
from kombu.exceptions import OperationalError
from redis.exceptions import NoPermissionError, ResponseError

from evofleet.infra.redis_url import Address
from evofleet.infra.store.connection import BUSY_PAUSE, BUSY_TRIES, Store, is_busy
from evofleet.pipelines.queue_names import CONTROL, QUEUES


class _Connection(Connection):
    def info(self) -> Any:
        """Describe the connection without the two options that can hold passwords.

        `celery inspect stats` publishes this.
        """
        return {k: v for k, v in super().info().items() if k not in ("transport_options", "ssl")}


class OwnApp(Celery):
    """OwnApp is the Celery app that evofleet uses when it is not installed in a host's.

    The broker's address stays out of its settings, where `celery inspect conf` would show it and a
    host's CELERY_BROKER_URL would replace it.
    """

    def __init__(self, broker: Address) -> None:
        super().__init__("evofleet", set_as_current=False, fixups=[])
        self._broker = broker
        self.conf.update(
            # A prefix of our own keeps us off the keys that a host's workers share.
            broker_transport_options={
                "global_keyprefix": f"{broker.prefix}broker:",
                "ack_emulation": False,  # leases do its job, and it leaves keys after a kill
                "socket_connect_timeout": 5,
                "socket_timeout": 30,
                "socket_keepalive": True,
            },
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
            accept_content=["json"],
            task_default_queue=CONTROL,
            task_ignore_result=True,
            worker_disable_prefetch=True,  # a message that waits here could have run elsewhere
            worker_enable_prefetch_count_reduction=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            worker_hijack_root_logger=False,
            worker_redirect_stdouts=False,
        )
        # Nor may a host's CELERY_RESULT_BACKEND bring in a backend: no task here has a result.
        self.backend_cls = "disabled"
        self.amqp.Connection = _Connection

    def connection_for_write(self, url: str | None = None, **kwargs: Any) -> Any:
        """Connect to our own broker, whatever `url` Celery passes."""
        broker, sentinels = self._broker, self._broker.sentinels
        own: dict[str, Any] = {"ssl": broker.tls or None}
        if sentinels:
            found_by = {"master_name": sentinels.master, "sentinel_kwargs": sentinels.options}
            own["transport_options"] = found_by
        return super().connection_for_write(broker.broker_url, **kwargs | own)

    connection_for_read = connection_for_write

    def send_task(self, *args: Any, **options: Any) -> Any:
        """Send a task, and wait while Redis is busy. Celery would drop it within a second."""
        for _ in range(BUSY_TRIES):
            try:
                return super().send_task(*args, **options)
            except (OperationalError, ResponseError) as error:
                if not is_busy(error):
                    raise
                sleep(BUSY_PAUSE)
        return super().send_task(*args, **options)


async def may_broadcast(broker: Address) -> bool:
    """Return whether Redis's ACL lets us use the channels of `celery inspect` and Flower."""
    channel = f"{broker.prefix}broker:/{broker.options.get('db', 0)}.celery.pidbox"

    async def subscribe() -> bool:
        async with store.redis.pubsub() as listener:
            await listener.psubscribe(channel)
            try:
                await listener.get_message(timeout=None)
            except NoPermissionError:
                return False
            return True

    async with Store.open(broker) as store:
        return bool(await store.redis.retrying(subscribe))


def depths(app: Celery) -> dict[str, int]:
    """Return the number of messages that wait in each of evofleet's queues."""
    connection: Any
    with app.pool.acquire(block=True) as connection:
        declare = connection.autoretry(
            lambda name, channel: app.amqp.queues[name](channel).queue_declare(), max_retries=1
        )
        return {name: declare(name)[0].message_count for name in QUEUES}
