import asyncio
import json
import os
import re
import resource
import shlex
import subprocess
from random import Random

import psutil
import pytest

from evofleet import StackError
from evofleet.infra.embedded.stack import LocalStack
from evofleet.infra.store.connection import Store
from evofleet.testing import Response
from tests.support import EVOFLEET, wait_for


@pytest.fixture
def stack(tmp_path, monkeypatch, needs_services):
    monkeypatch.setenv("EVOFLEET_HOME", str(tmp_path))
    return LocalStack()


def send(stack, *command):
    """Start Redis for one command, and return its reply."""

    async def main():
        async with stack.running(), Store.open(stack.address) as store:
            return await store.redis.execute_command(*command)

    return asyncio.run(main())


def last_part(stack):
    (path,) = stack.home.append_only.glob("*.incr.aof")
    return path


def test_what_is_deleted_leaves_the_disk(shell, preloaded):
    def on_disk():
        stored = b"".join(path.read_bytes() for path in shell.home.rglob("*") if path.is_file())
        return {text for text in (row, reply) if text.encode() in stored}

    def succeeds(*arguments):
        command = shell.start(*arguments, program=preloaded / "evofleet")
        assert command.communicate()[1] == ""
        assert command.returncode == 0

    # No three characters repeat, so Redis's compression cannot hide them.
    row, reply = ("".join(map(chr, Random(n).sample(range(0x4E00, 0x9000), 3))) for n in (1, 2))
    rows = (json.dumps({"input": f"{row} {n}", "answer": "1"}) for n in range(24))
    (shell.folder / "train.jsonl").write_text("\n".join(rows))
    shell.provider.script = lambda request: Response(reply)
    assert shell.optimize("--name", "private", "--max-rounds", "1").communicate()[0]
    (shell.home / "stack/temp-rewriteaof-1.aof").write_text(row)  # of a rewrite that was killed
    assert on_disk() == {row, reply}
    succeeds("delete", "private")
    assert on_disk() == {reply}  # in the cache
    succeeds("cache", "--clear")
    assert on_disk() == set()


def test_zeros_at_the_end_of_the_file_are_removed_and_the_data_is_kept(stack, caplog):
    send(stack, "SET", "kept", b"ends in zeros\0\0")
    with last_part(stack).open("ab") as file:
        file.write(b"*3\r\n$3\r\nSET\r\n$4\r\nha" + bytes(100_000))
    assert send(stack, "GET", "kept") == b"ends in zeros\0\0"
    assert "Removed 100,000 zero bytes" in caplog.text


def test_other_damage_is_left_as_it_is_and_the_remedy_works(stack):
    send(stack, "SET", "kept", "yes")
    damaged = last_part(stack).read_bytes() + bytes(100) + b"*1\r\n$4\r\nPING\r\n"
    last_part(stack).write_bytes(damaged)
    with pytest.raises(StackError, match="is damaged") as refusal:
        send(stack, "PING")
    assert last_part(stack).read_bytes() == damaged
    remedy = shlex.split(str(refusal.value).splitlines()[-1])
    subprocess.run(remedy, input=b"y\n", check=True, capture_output=True)
    assert send(stack, "GET", "kept") == b"yes"


@pytest.mark.parametrize("read_only", ["", "users.lock"])
def test_a_read_only_home_is_named_with_the_remedy(shell, read_only):
    (shell.home / "stack/logs").mkdir(parents=True, mode=0o700)
    (shell.home / "stack/users.lock").touch()
    (shell.home / "stack" / read_only).chmod(0o500)
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    program, *arguments = *as_a_user, EVOFLEET, "runs"
    command = shell.start(*arguments, program=program)
    errors = " ".join(command.communicate()[1].split())
    assert command.returncode == 1
    assert re.fullmatch(r"Error: cannot keep data in .*Permission denied.*EVOFLEET_HOME.*", errors)


def test_a_disk_that_takes_no_more_stops_the_run_and_no_call_is_lost(shell, preloaded):
    stats = shell.provider.stats
    shell.provider.script = lambda request: Response("1", seconds=0.5)
    command = shell.optimize("--name", "t", "--max-evals", "200", "--json")
    wait_for(lambda: stats.task)
    assert (shell.home / "stack/reserve").exists()
    psutil.Process(command.pid).rlimit(resource.RLIMIT_FSIZE, (1, 1))
    assert "cannot keep data in" in json.loads(command.communicate()[0])["error"]
    assert not (shell.home / "stack/reserve").exists()
    command = shell.start("status", "t", "--json", program=preloaded / "evofleet")
    status = json.loads(command.communicate()[0])
    assert status["status"] == "interrupted"
    assert (status["spend"]["evals"], status["spend"]["unanswered"]) == (stats.task, 0)


def test_a_write_that_fails_in_redis_names_the_disk(stack):
    async def main():
        async with stack.running(), Store.open(stack.address) as store:
            for _ in range(2):  # the first write is answered from memory
                await store.redis.set("key", "value")

    send(stack, "PING")
    last_part(stack).unlink()
    (stack.home.append_only / "appendonly.aof.1.incr.aof").symlink_to("/dev/full")
    with pytest.raises(StackError, match=r"No space left on device\. Free some space"):
        asyncio.run(main())
