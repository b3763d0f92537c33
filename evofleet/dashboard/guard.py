"""Who may use the dashboard.

Even on loopback it needs checks, as any web page that its user visits can send it requests.
"""

import hmac
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Self
from urllib.parse import urlsplit

from evofleet.pipelines.errors import BadInput

_SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Guard:
    """A check of each request's host name, origin and token."""

    hosts: frozenset[str]
    token: str | None = field(repr=False)

    @classmethod
    def of(cls, address: str, hosts: Iterable[str], token: str | None) -> Self:
        """Return the guard for a server at `address`. Beyond loopback, a token is required."""
        names = frozenset(host.lower() for host in hosts)
        token = token and token.strip()  # a secret that is read from a file ends in a newline
        is_local = ip_address(address).is_loopback and not names  # a name means a proxy
        if (token or not is_local) and not (
            token and token.isascii() and token.isprintable() and len(token) >= _SHORTEST_TOKEN
        ):
            raise BadInput(
                f"set EVOFLEET_DASHBOARD_TOKEN to a secret of at least {_SHORTEST_TOKEN} ASCII "
                "characters. Only on loopback can the dashboard do without one"
            )
        return cls(names | {"localhost"}, token or None)

    def refusal(self, method: str, path: str, headers: Mapping[str, str]) -> tuple[int, str] | None:
        """Return the HTTP status and message that refuse a request, or None to allow it."""
        host, origin = headers.get("Host", "").lower(), headers.get("Origin")
        if not self._allows_host(host):
            return 403, "This host name is not allowed. Start the dashboard with --allow-host."
        if origin is not None and origin.lower().partition("://")[2] != host:
            return 403, "Requests from other sites are refused."
        if origin is None and method not in ("GET", "HEAD"):
            return 403, "A change needs the header Origin."
        given = headers.get("Authorization", "").removeprefix("Bearer ").encode(errors="replace")
        if (
            self.token
            and path.startswith("/api/")
            and not hmac.compare_digest(given, self.token.encode())
        ):
            return 401, "The token is missing or wrong."
        return None

    def _allows_host(self, host: str) -> bool:
        """Return whether a Host header is an allowed name or an IP address.

        An address is safe, as DNS rebinding can point only a name at this server.
        """
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self.hosts or bool(ip_address(name))
        except ValueError:
            return False
