"""An option is declared once, and its flag, keyword and row in the manual follow from that."""

import re
from dataclasses import replace
from typing import Annotated, Literal

import pytest
from pydantic import Field
from typer.testing import CliRunner

import evofleet
from evofleet.cli.app import app
from evofleet.cli.options.flag_table import FLAGS
from evofleet.client.options.declarations import declarations_of
from evofleet.client.options.settings import OPTIONS, Settings, read_settings
from evofleet.pipelines.config.option import Option, Topic
from evofleet.pipelines.config.spec import Ladder
from evofleet.pipelines.records import Record, Since
from scripts.generate_options import COMMAND, flag_line, generated, keyword_line, manual_row
from tests.unit.inputs.test_options import plan

# The defaults that are not empty. A change here changes every user's runs: make it on purpose.
DEFAULTS = {
    "adapt": False,
    "children": 1,
    "compress_every": 0,
    "compress_tokens": 2048,
    "compress_tolerance": 0.005,
    "epoch": 5,
    "force_after": 3,
    "gate": "sequential",
    "halving_gain": 0.01,
    "halving_share": 0.4,
    "islands": 1,
    "isolate": False,
    "judge_rate": 1,
    "judge_successes": False,
    "keep_placeholders": True,
    "ladder": "balanced",
    "leaders": 2,
    "low_epochs": 3,
    "mates": 2,
    "max_examples": 12,
    "max_length": 20000,
    "merge_every": 0,
    "merge_uplift": 0.01,
    "metric_timeout": 60,
    "migrants": 2,
    "migrate_every": 2,
    "mutate": "one",
    "mutations": 1,
    "parents": 4,
    "patience": 6,
    "preset": "fast",
    "priority": 4,
    "queue_limit": 64,
    "random_seed": 0,
    "refuse_leaks": False,
    "retries": 6,
    "samples": 1,
    "serial": False,
    "speed_bias": 0,
    "staged": False,
    "timeout": 300,
    "topology": "ring",
    "transport": "auto",
}


def test_the_generated_files_are_up_to_date():
    stale = [path.name for path, text in generated().items() if path.read_text("utf-8") != text]
    assert stale == [], f"run `{COMMAND}`"


def test_the_flags_and_the_api_have_every_option():
    assert set(FLAGS) - {"prompt_file"} == set(Settings.model_fields)
    assert {"prompt", *evofleet.Options.__annotations__} == set(Settings.model_fields)


def test_the_released_defaults_hold():
    settings = read_settings({})
    assert {name: getattr(settings, name) for name in DEFAULTS} == DEFAULTS


def test_no_help_text_repeats_a_default():
    for name, each in OPTIONS.items():
        assert not re.search(r"(?i)\bdefault\b", each.option.help), name
        assert not re.search(r"\d", each.option.default_text or "") or not each.default, name


def test_one_declaration_gives_the_flag_the_keyword_and_the_row():
    class New(Record):
        max_width: Annotated[int, Since(2), Option(Topic.ROUNDS, "Width.", verify=True)] = Field(
            3, ge=1, le=9
        )
        mode: Annotated[Literal["old", "new"], Option(Topic.RUN, "Mode.", default="new")] = "old"

    width, mode = declarations_of(New).values()
    assert "'--max-width', 'int', 'N', 'Width. From 1 to 9.', '3', verify=True" in flag_line(width)
    assert keyword_line(width) == "    max_width: int"
    assert manual_row(width) == "| `--max-width N` † | 3 | 1 to 9 | Width. |"
    assert "'Mode. One of old, new.', 'new'" in flag_line(mode)
    assert keyword_line(mode) == "    mode: Literal['old', 'new']"


def test_a_field_without_a_marker_is_refused():
    class New(Record):
        width: int = 3

    with pytest.raises(TypeError, match="width needs one Option marker"):
        declarations_of(New)


def test_a_users_default_may_differ_from_the_stored_one(monkeypatch):
    stored, gate = Ladder().gate, OPTIONS["gate"]
    monkeypatch.setitem(
        OPTIONS, "gate", gate._replace(option=replace(gate.option, default="halving"))
    )
    assert plan().spec.ladder.gate == "halving" != stored
    assert plan(gate=stored).spec.ladder.gate == stored
    assert plan(ladder="none").spec.ladder.ladder == "none"  # a default conflicts with nothing


def flags_shown(*arguments):
    ended = CliRunner().invoke(app, arguments, env={"COLUMNS": "80"})
    assert ended.exit_code == 0
    return ended.stdout, set(re.findall(r"^\W +(--[a-z-]+)", ended.stdout, re.MULTILINE))


@pytest.mark.parametrize("command", ["optimize", "submit", "verify"])
def test_help_is_short_and_help_all_shows_the_rest(command):
    taken = [flag for flag in FLAGS.values() if flag.verify or command != "verify"]
    _, everything = flags_shown(command, "--help-all")
    text, few = flags_shown(command, "--help")
    assert {flag.spelling.partition("/")[0] for flag in taken} <= everything
    assert {"--task-model", "--help-all"} <= few
    assert len(few) <= 18
    assert f"\n evofleet {command} " in text, "it shows an example"
