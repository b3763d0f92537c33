"""Opens the socket that `--listen` names."""

import socket
from urllib.parse import urlsplit

from evofleet.pipelines.errors import BadInput, StackError


def listener_at(place: str) -> socket.socket:
    """Return a socket that listens at `[HOST:]PORT`. A port alone is on loopback."""
    try:
        parts = urlsplit(f"//127.0.0.1:{place}" if place.isdecimal() else f"//{place}")
        if not parts.hostname or parts.port is None:
            raise ValueError
        family = socket.AF_INET6 if ":" in parts.hostname else socket.AF_INET
        return socket.create_server((parts.hostname, parts.port), family=family)
    except ValueError:
        raise BadInput(f"--listen: must be PORT or HOST:PORT, not {place!r}") from None
    except OSError as error:
        raise StackError(f"cannot listen on {place}: {error.strerror}") from error
