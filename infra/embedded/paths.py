"""Where local mode keeps its files."""

import hashlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

_LONGEST_SOCKET_PATH = 100  # bytes


@dataclass(frozen=True)
class LocalPaths:
    """LocalPaths names the files of local mode under `folder`, which EVOFLEET_HOME sets."""

    folder: Path

    @property
    def private(self) -> Path:
        """Only its owner may enter this folder, whatever the modes of the one around it."""
        return self.folder / "stack"

    @property
    def socket(self) -> Path:
        """Redis's Unix socket. It is under /tmp where the usual path is too long."""
        inside = self.private / "redis.sock"
        if len(bytes(inside)) <= _LONGEST_SOCKET_PATH:
            return inside
        # Not TMPDIR: it may be as long, and may differ between two commands that share a home.
        name = hashlib.sha256(bytes(self.folder)).hexdigest()[:16]
        return Path(f"/tmp/evofleet-{os.getuid()}/{name}.sock")

    @property
    def redis_log(self) -> Path:
        return self.private / "redis.log"

    @property
    def server_lock(self) -> Path:
        """Redis itself holds the lock on this file."""
        return self.private / "server.lock"

    @property
    def users_lock(self) -> Path:
        """Each command that uses Redis holds a shared lock on this file."""
        return self.private / "users.lock"

    @property
    def append_only(self) -> Path:
        """The folder with the parts of Redis's append-only file."""
        return self.private / "appendonlydir"

    @property
    def reserve(self) -> Path:
        return self.private / "reserve"

    def run_log(self, run: str) -> Path:
        """Return the log of a run's worker and scheduler. It is locked while they are alive."""
        return self.private / "logs" / f"{run}.log"

    def url(self, db: int) -> str:
        return f"unix://{quote(bytes(self.socket))}?db={db}"

    def prepare(self) -> None:
        """Create the folders. Raise `OSError` if we cannot write to them, or another user can."""
        for folder in (self.private, self.private / "logs", self.socket.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        for file in (self.server_lock, self.users_lock, self.redis_log):
            file.open("ab").close()
        status = self.socket.parent.lstat()
        if status.st_uid != os.getuid() or status.st_mode & 0o022:
            raise PermissionError(f"another user can write to {self.socket.parent}")
