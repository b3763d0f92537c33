"""File locks. The kernel frees them when their last holder dies, however it dies."""

import fcntl
from pathlib import Path
from typing import BinaryIO


def try_lock(path: Path, *, shared: bool = False) -> BinaryIO | None:
    """Lock `path` without waiting. Return the file that holds the lock, or None if it is taken."""
    file = path.open("ab")
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def is_locked(path: Path) -> bool:
    """Return whether some process holds an exclusive lock on `path`."""
    file = try_lock(path, shared=True)
    if file:
        file.close()
    return file is None
