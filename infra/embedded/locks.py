"""File locks. The kernel frees them when their last holder dies, however it dies."""

import fcntl
from pathlib import Path
from typing import BinaryIO


def try_lock(path: Path, *, shared: bool = False) -> BinaryIO | None:
    """The open file that holds the lock, or None where someone else holds it."""
    file = path.open("ab")
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def is_locked(path: Path) -> bool:
    file = try_lock(path, shared=True)
    if file:
        file.close()
    return file is None
