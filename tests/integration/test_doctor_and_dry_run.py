"""`doctor`, `init` and `--dry-run`."""

import json
import sys

import pytest
from typer.testing import CliRunner

from evofleet.cli.app import app
from evofleet.testing import Response
from tests.support import API_KEY, HARD


@pytest.fixture
def cli(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    env = {"EVOFLEET_REDIS_URL": run.url}
    return lambda line, **more: CliRunner().invoke(app, line.split(), env=env | more)


def test_the_doctor_calls_each_model_once_and_names_the_one_that_fails(cli, serve, database):
    refusal = Response(f"bad key {API_KEY}", status=401)
    provider, runs = (
        serve(script=lambda r: r.is_reflection and refusal),
        database.zcard("evofleet:runs"),
    )
    models = f"--reflection-model openai/reflection --api-base {provider.url}"
    ended = cli(f"doctor {models} --json", OPENAI_MODEL="task")
    checks = {check["name"]: check for check in json.loads(ended.stdout)["checks"]}
    assert [name for name, check in checks.items() if not check["ok"]] == ["openai/reflection"]
    assert "API key" in checks["openai/reflection"]["detail"]
    assert (ended.exit_code, provider.stats.task, provider.stats.faults) == (1, 1, 1)
    assert API_KEY not in ended.output
    assert database.zcard("evofleet:runs") == runs


def test_the_doctor_misses_a_fleets_processes(cli):
    ended = cli("doctor", EVOFLEET_PREFIX="deserted:", OPENAI_MODEL="task")
    assert ended.exit_code == 1
    assert "No scheduler is running" in ended.stdout
    assert "No worker is running" in ended.stdout


def test_the_doctor_tells_whether_a_key_is_set_and_never_shows_it(cli):
    ended = cli("doctor", EVOFLEET_REDIS_URL=None, OPENAI_MODEL="task")
    assert ended.exit_code == 0, ended.output
    assert "OPENAI_API_KEY: set" in ended.stdout
    assert API_KEY not in ended.output


def test_a_dry_run_of_a_new_run_file_scores_three_rows_and_foresees_the_run(cli, serve, tmp_path):
    provider = serve(HARD)
    provider.world.write(tmp_path)
    assert cli("init").exit_code == 0
    assert "File exists" in cli("init").stderr
    flags = f"run.toml --api-base {provider.url} --reflection-model openai/reflection --json"
    flags += " --val val.jsonl --reflection-price 1,1 --max-evals 300"
    tried = json.loads(cli(f"optimize {flags} --dry-run").stdout)
    assert (provider.stats.task, provider.stats.reflection) == (3, 0)
    assert [(row["score"], row["output"][:3]) for row in tried["rows"]] == [(0, "###")] * 3
    can = tried["detectable"]
    assert (can["on"], can["n"]) == ("val", HARD.val)
    assert f"can be shown is {can['smallest']:.3f}" in " ".join(
        cli(f"optimize {flags.replace('--json', '')} --dry-run").stdout.split()
    )
    spend, forecast = json.loads(cli(f"optimize {flags}").stdout)["spend"], tried["forecast"]
    assert 0.7 * forecast["evals"] < spend["evals"] <= forecast["evals"] == 300
    assert spend["cost"] < forecast["cost"] < 15 * spend["cost"]
