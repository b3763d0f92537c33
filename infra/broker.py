"""The Celery app of evofleet's own processes."""

import ssl
from urllib.parse import parse_qs, urlsplit

from celery import Celery

from evofleet.infra.store.connection import Address
from evofleet.pipelines.canvas import QUEUE


def celery_app(broker: Address) -> Celery:
    app = Celery("evofleet", set_as_current=False, fixups=[])
    url = _broker_url(broker.url)
    app.conf.update(
        # Unlike `broker_url`, these two do not yield to a host's CELERY_BROKER_URL.
        broker_read_url=url,
        broker_write_url=url,
        broker_use_ssl=url.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
        # A prefix of our own keeps us off the `unacked` key that a host's workers share.
        broker_transport_options={"global_keyprefix": f"{broker.prefix}broker:"},
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        accept_content=["json"],
        task_default_queue=QUEUE,
        task_ignore_result=True,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    # Nor may a host's CELERY_RESULT_BACKEND bring in a backend: no task here has a result.
    app.backend_cls = "disabled"
    return app


def _broker_url(url: str) -> str:
    """kombu spells a Unix socket differently from redis-py."""
    parts = urlsplit(url)
    if parts.scheme != "unix":
        return url
    (db,) = parse_qs(parts.query).get("db", ["0"])
    return f"redis+socket://{parts.netloc}{parts.path}?virtual_host={db}"
