import os
import pty
import shutil
import subprocess
import sys
import sysconfig
from contextlib import suppress

import pytest

from evofleet import StackError
from evofleet.infra.embedded.executables import redis_server
from tests.support import API_KEY, ROOT

SCRIPT = """
import evofleet

def weighted(weight):
    return lambda output, row: weight * (row["answer"] in output or 0.5)

result = evofleet.optimize(
    "Route it.", train="train.jsonl", task_model="openai/task", metric=weighted(7), max_rounds=1
)
print(result.seed.val.score)
"""


def test_a_script_with_a_closure_needs_no_main_guard(shell):
    (shell.folder / "script.py").write_text(SCRIPT)
    output, errors = shell.start("script.py", program=sys.executable).communicate()
    assert (output, errors) == ("3.5\n", "")


def test_a_terminal_gets_live_progress_and_no_file_gets_the_key(shell):
    (shell.folder / "mine.py").write_text("def score(output, row): return row['answer'] in output")
    (shell.folder / "redis.py").write_text("raise SystemExit('posing as the library')")
    shell.env |= {"TERM": "xterm", "COLUMNS": "100"}
    before = set(shell.folder.iterdir())
    screen, terminal = pty.openpty()
    command = shell.optimize("--max-evals", "90", "--metric", "mine:score", stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # how Linux says that the other end closed
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    output = command.communicate()[0]
    assert command.returncode == 0, shown.decode()[-3000:]
    for part in (b"best on val", b" of 90", b"open calls", b"24 val rows", b"pruned"):
        assert part in shown
    assert "Best prompt" in output
    assert "n=24)" in output
    assert set(shell.folder.iterdir()) - before <= {shell.home, shell.folder / "__pycache__"}
    stored = [path.read_bytes() for path in shell.home.rglob("*") if path.is_file()]
    assert any(b"Ticket" in data for data in stored)
    assert not any(API_KEY.encode() in data for data in stored)


def test_an_installed_wheel_runs_the_demo_from_another_folder(shell, tmp_path):
    source, backend = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "*.egg-info"))
    python = [sys.executable, "-m"]
    subprocess.run([*python, "build", "--no-isolation", source], check=True, capture_output=True)
    (wheel,) = source.glob("dist/*.whl")
    shutil.unpack_archive(wheel, backend, "zip")
    assert {path.name.partition("-")[0] for path in backend.iterdir()} == {"evofleet"}
    # -S leaves out the editable install; the home is too long to hold a socket.
    shell.home = shell.folder / ("long" * 30)
    shell.env |= {
        "PYTHONPATH": os.pathsep.join([str(backend), sysconfig.get_path("purelib")]),
        "EVOFLEET_HOME": str(shell.home),
    }
    command = shell.start("-S", "-m", "evofleet", "demo", program=sys.executable)
    output, errors = command.communicate()
    assert command.returncode == 0, errors
    assert "Best prompt" in output
    assert "evaluations" in errors
    assert "\x1b" not in output + errors


def test_a_server_that_cannot_start_is_reported_with_its_log(shell):
    files = shell.home / "stack/appendonlydir"
    files.mkdir(parents=True)
    (files / "appendonly.aof.manifest").write_text("damaged\n")
    (files.parent / "appendonly.aof").write_text("damaged\n")  # where Redis 6 keeps it
    command = shell.start("runs")
    errors = command.communicate()[1]
    assert command.returncode == 1
    assert "redis.log" in errors
    assert "Traceback" not in errors


@pytest.mark.parametrize(
    ("installer", "command"),
    [
        ("apt-get", "apt-get install redis-server"),
        ("brew", "brew install valkey"),
        ("none", "conda install -c conda-forge valkey-server"),
    ],
)
def test_without_a_server_the_error_says_how_to_get_one(tmp_path, monkeypatch, installer, command):
    (tmp_path / installer).touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with pytest.raises(StackError, match=f"{command}$"):
        redis_server()
