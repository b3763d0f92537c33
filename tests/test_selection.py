"""The fast set holds every test that needs no service, and no other test passes in it."""

import subprocess
import sys

from tests.support import ROOT

TESTS = """
import pytest
from typer.testing import CliRunner

from evofleet.cli.app import app
from tests.services import Services

@pytest.fixture(scope="module")
def undeclared():
    return Services()

@pytest.fixture
def declared(needs_services): ...

def test_pure(): ...
def test_declared(declared): ...
def test_in_a_fixture(undeclared): ...
def test_asked_for_late(request): request.getfixturevalue("declared")
def test_local_mode(): assert CliRunner().invoke(app, ["runs"]).exit_code == 0
"""


def test_a_test_that_uses_a_service_is_left_out_of_the_fast_set_or_fails(tmp_path):
    (file := tmp_path / "test_inner.py").write_text(TESTS)
    options = ["-p", "tests.selection", "-m", "not service", "-rA", "--tb=no", file]
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", *options]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    lines = [line.split() for line in output.splitlines() if "::" in line]
    assert {(words[1].partition("::")[2], words[0]) for words in lines} == {
        ("test_pure", "PASSED"),
        ("test_in_a_fixture", "ERROR"),
        ("test_asked_for_late", "PASSED"),
        ("test_asked_for_late", "ERROR"),
        ("test_local_mode", "FAILED"),
    }, output
