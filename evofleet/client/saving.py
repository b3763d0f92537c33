"""Writes a file atomically."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from evofleet.pipelines.errors import BadInput


@contextmanager
def saving(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file to write. It replaces the one at `path` only if the block succeeds."""
    target = path.expanduser().resolve()
    is_device = target.exists() and not target.is_file()
    draft = target if is_device else target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            yield file
        if not is_device:
            draft.replace(target)
    except OSError as error:
        raise BadInput(f"{path}: cannot write it: {error.strerror}") from error
    finally:
        if not is_device and draft.exists():
            draft.unlink()
