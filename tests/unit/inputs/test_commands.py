"""What the command line says before it starts a process."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from evofleet.cli.app import app
from evofleet.cli.options.run_file import RawOptions
from evofleet.cli.terminal import plain
from evofleet.testing import World
from tests.support import TINY

USUAL = ["optimize", "--prompt", "Route it.", "--task-model", "openai/task"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    World(TINY).write(tmp_path)
    (tmp_path / "bad.jsonl").write_text('{"input": "x", "answer": "y"}\n{"input": "x"}\n')
    (tmp_path / "run.toml").write_text('train = "train.jsonl"\n\nmax-evals = -3\n')
    (tmp_path / "broken.toml").write_text("\ntrain = \n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("EVOFLEET_HOME", str(tmp_path / "home"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--train nowhere.jsonl", "nowhere.jsonl: cannot read it: No such file"),
        ("--train bad.jsonl", "bad.jsonl:2: the row has no answer"),
        ("--train train.jsonl --concurrency 0", "--concurrency: must be greater than"),
        ("--train train.jsonl --task-param hot", "--task-param: must be NAME=VALUE"),
        ("--train train.jsonl --rungs a,b", "--rungs: must be a valid number"),
        ("run.toml", "run.toml:3: max-evals: must be greater than"),
        ("broken.toml", "broken.toml: not valid TOML: Invalid value (at line 2"),
        ("", "--train: is required"),
    ],
)
def test_bad_input_exits_with_2_and_starts_nothing(tmp_path, arguments, message):
    ended = CliRunner().invoke(app, [*USUAL, *arguments.split()])
    assert (ended.exit_code, ended.stdout) == (2, "")
    assert ended.stderr.startswith(f"Error: {message}")
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize("wrong", ["--max-evals=many", "--no-such-flag", "--train=nowhere"])
def test_with_json_bad_input_prints_one_object(wrong):
    ended = CliRunner().invoke(app, [*USUAL, wrong, "--json"])
    assert (ended.exit_code, json.loads(ended.stdout)["status"]) == (2, "failed")


def test_flags_win_over_the_run_file_whose_paths_are_its_own(tmp_path):
    (tmp_path / "sub").mkdir()
    file = tmp_path / "sub/run.toml"
    file.write_text('Train = "a.jsonl"\nprompt = "Old."\n[task_params]\ntop_p = 1\nseed = 1\n')
    given = RawOptions()
    given.add_file(file)
    given.add_flags({"prompt": ["New."], "task_params": ["seed=2", "reasoning_effort=low"]})
    assert given.with_prompts_read() == {
        "train": tmp_path / "sub/a.jsonl",
        "prompt": ["New."],
        "task_params": {"top_p": 1, "seed": 2, "reasoning_effort": "low"},
    }


def test_text_cannot_drive_the_terminal():
    assert plain("[red]\x1b]0;x\x07\r\n").plain == "[red]\\x1b]0;x\\x07\\r\n"


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "evofleet", "optimize", "--help"]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "--max-evals" in ended.stdout
    assert "typer" in imported
    assert not imported & {
        "litellm",
        "celery",
        "redis",
        "aiohttp",
        "evofleet.pipelines.config.spec",
    }
