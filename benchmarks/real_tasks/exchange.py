"""A reflection model that is a folder, so that any model or agent can answer through files.

A request appears as ID.request.txt in the folder that REAL_TASKS_EXCHANGE names, and is answered
by writing ID.reply.txt. The ID is random, so it does not say which run asks.
"""

import os
import secrets
import time
from pathlib import Path

from benchmarks.real_tasks.reflection import PATIENCE, Messages, text_of


def ask(messages: Messages, settle: float = 2, patience: float = PATIENCE) -> str:
    """Post the request, and return its reply once that has kept its size for `settle` seconds."""
    folder, name = Path(os.environ["REAL_TASKS_EXCHANGE"]), secrets.token_hex(8)
    folder.mkdir(parents=True, exist_ok=True)
    draft, reply = folder / f".{name}.draft", folder / f"{name}.reply.txt"
    draft.write_text(text_of(messages), encoding="utf-8")
    draft.rename(folder / f"{name}.request.txt")
    size, changed, deadline = 0, time.monotonic(), time.monotonic() + patience
    while (now := time.monotonic()) < deadline:
        if (latest := _size_of(reply)) != size:
            size, changed = latest, now
        elif size and now - changed >= settle:
            return reply.read_text(encoding="utf-8", errors="replace")
        time.sleep(settle / 10)
    raise TimeoutError(f"{reply} was not written within {patience:g} s")


def _size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
