"""Checks that local mode can write to its disk, and keeps some room for when that fills up."""

import errno
import os
import tempfile
import time

from evofleet.infra.embedded.paths import LocalPaths
from evofleet.pipelines.errors import StackError

_RESERVE = 4 * 2**20  # bytes
_PROBE = 2**18  # bytes
_PROBE_EVERY = 1  # seconds
_RETRY_OF_REDIS = 1.5  # seconds, in which Redis has tried a failed write again


def unwritable(home: LocalPaths, error: OSError) -> StackError:
    """Return the error for a failed write in the home, with its remedy."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        remedy = "Free some space on its disk and run the command again, which continues a run"
    else:
        remedy = "Make it writable, or set EVOFLEET_HOME to another folder or to a copy of it"
    return StackError(f"cannot keep data in {home.folder}: {error}. {remedy}")


def full(home: LocalPaths) -> StackError:
    return unwritable(home, OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))


def release_reserve(home: LocalPaths) -> None:
    if os.access(home.private, os.W_OK):  # a disk that fails may turn read-only
        home.reserve.unlink(missing_ok=True)


class Reserve:
    """A file that is deleted when the disk is full, so that a run can store its last replies."""

    def __init__(self, home: LocalPaths) -> None:
        """Create the file, or raise `OSError` if there is no room for a run."""
        self._home, self._next_probe = home, 0.0
        self._error: OSError | None = None
        try:
            if not home.reserve.exists():
                home.reserve.write_bytes(os.urandom(_RESERVE))  # zeros might be compressed
            self._probe()
        except OSError:
            release_reserve(self._home)
            raise

    def check(self) -> None:
        """Raise `StackError` once the disk has filled up and Redis can use the reserve."""
        if time.monotonic() < self._next_probe:
            return
        if self._error:
            raise unwritable(self._home, self._error) from self._error
        try:
            self._probe()
        except OSError as error:
            self._error, self._next_probe = error, time.monotonic() + _RETRY_OF_REDIS
            release_reserve(self._home)

    def _probe(self) -> None:
        """Write a file, as the count of free bytes leaves out quotas."""
        self._next_probe = time.monotonic() + _PROBE_EVERY
        with tempfile.TemporaryFile(dir=self._home.private) as file:
            file.write(os.urandom(_PROBE))
