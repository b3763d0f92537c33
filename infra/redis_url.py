"""A Redis URL, parsed for redis-py and for Celery, which spell it differently."""

import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from redis.asyncio.connection import parse_url

from evofleet.pipelines.errors import BadInput

_SENTINEL, _SENTINEL_PORT = "+sentinel", 26379
_FORMS = (
    "the Redis URL must be redis://HOST:PORT/DB, rediss:// for TLS, unix://PATH, or "
    "redis+sentinel://HOST:PORT,HOST:PORT/MASTER/DB. Percent-encode any / # ? or @ in a password"
)


@dataclass(frozen=True)
class Sentinels:
    """Sentinels says where to ask for the current master of a Redis behind Sentinel."""

    hosts: list[tuple[str, int]]
    master: str
    options: dict[str, Any] = field(repr=False)  # for the sentinels themselves


@dataclass(frozen=True)
class Address:
    """A validated Redis URL, with the prefix of evofleet's keys there."""

    url: str = field(repr=False)  # it may hold a password
    prefix: str = field(default_factory=lambda: os.environ.get("EVOFLEET_PREFIX") or "evofleet:")

    def __post_init__(self) -> None:
        try:
            _ = self.options, self.sentinels
        except ValueError:  # not chained, as it may quote a part of the password
            raise BadInput(_FORMS) from None

    @property
    def options(self) -> dict[str, Any]:
        """The options of a redis-py connection. Behind Sentinel they have no host."""
        parts = urlsplit(self.url)
        if not parts.scheme.endswith(_SENTINEL):
            return dict(parse_url(self.url)) | self.tls
        login, _, _ = parts.netloc.rpartition("@")
        db = parts.path.strip("/").partition("/")[2]
        return dict(parse_url(f"redis://{login}@/{db}?{parts.query}")) | self.tls

    @property
    def tls(self) -> dict[str, Any]:
        """The TLS options, if any. The server is verified unless the URL opts out."""
        parts = urlsplit(self.url)
        if not parts.scheme.startswith("rediss"):
            return {}
        given = parse_url(f"rediss://?{parts.query}").items()
        tls = {"ssl_cert_reqs": "required"} | {k: v for k, v in given if k.startswith("ssl_")}
        return {"ssl_check_hostname": tls["ssl_cert_reqs"] != "none"} | tls

    @property
    def sentinels(self) -> Sentinels | None:
        parts = urlsplit(self.url)
        if parts.scheme not in (f"redis{_SENTINEL}", f"rediss{_SENTINEL}"):
            return None
        places = [urlsplit(f"//{place}") for place in parts.netloc.rpartition("@")[2].split(",")]
        master = unquote(parts.path.strip("/").partition("/")[0])
        if not (master and all(place.hostname for place in places)):
            raise ValueError
        options = {
            "username": os.environ.get("EVOFLEET_SENTINEL_USER"),
            "password": os.environ.get("EVOFLEET_SENTINEL_PASSWORD"),
            "socket_timeout": 2,
            **({"ssl": True, **self.tls} if self.tls else {}),
        }
        hosts = [(place.hostname or "", place.port or _SENTINEL_PORT) for place in places]
        return Sentinels(hosts, master, options)

    @property
    def broker_url(self) -> str:
        """The URL as kombu spells it. TLS and Sentinel's master go in options."""
        options = self.options
        user, password = (
            quote(options.get(part, ""), safe="") for part in ("username", "password")
        )
        login, db = f"{user}:{password}@" if user or password else "", options.get("db", 0)
        if path := options.get("path"):
            return f"redis+socket://{login}{quote(path)}?virtual_host={db}"
        direct = [(options.get("host", "localhost"), options.get("port", 6379))]
        scheme, hosts = ("sentinel", self.sentinels.hosts) if self.sentinels else ("redis", direct)
        return ";".join(
            f"{scheme}://{login}{f'[{host}]' if ':' in host else host}:{port}/{db}"
            for host, port in hosts
        )
