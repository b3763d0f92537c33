"""The deployment files name only commands, flags and variables that evofleet has."""

import re
import shlex

import pytest
import typer
import yaml

from evofleet.cli.app import app
from tests.support import ROOT

DEPLOY = ROOT / "infra/deploy"
COMMANDS = typer.main.get_command(app).commands


def command_lines():
    for name, service in yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"].items():
        if service["image"] == "evofleet":
            yield pytest.param(service["command"], id=f"compose-{name}")
    for kind in ("worker", "scheduler"):
        pod = yaml.safe_load((DEPLOY / f"kubernetes/{kind}.yaml").read_text())["spec"]["template"]
        yield pytest.param(pod["spec"]["containers"][0]["args"], id=f"kubernetes-{kind}")
        unit = (DEPLOY / f"systemd/evofleet-{kind}.service").read_text()
        yield pytest.param(shlex.split(re.search("ExecStart=(.*)", unit)[1])[1:], id=f"unit-{kind}")


@pytest.mark.parametrize("arguments", list(command_lines()))
def test_a_command_line_parses(arguments):
    context = COMMANDS[arguments[0]].make_context("", [*arguments[1:], "--redis", "redis://x"])
    assert context.params["redis"] == "redis://x"


def test_every_variable_is_one_that_a_worker_reads():
    known = {option.envvar for option in COMMANDS["worker"].params}
    known |= {"EVOFLEET_ALLOW_MODULES", "EVOFLEET_ALLOW_ENDPOINTS"}
    text = "".join(path.read_text() for path in DEPLOY.rglob("*") if path.is_file())
    assert {"EVOFLEET_REDIS_URL"} < set(re.findall(r"EVOFLEET_\w+", text)) <= known
