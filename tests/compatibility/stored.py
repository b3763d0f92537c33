"""Loads the runs in `formats/`, and reads a run through every command that shows it."""

import csv
import gzip
import html
import json
import re
from pathlib import Path

import msgpack
import pytest
from typer.testing import CliRunner

from evofleet.cli.app import app

FORMATS = Path(__file__).with_name("formats")
_PROSE = ("warnings", "detail")  # sentences, whose words may improve
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")


def load(name):
    packed = (FORMATS / name).read_bytes()
    return msgpack.unpackb(gzip.decompress(packed) if name.endswith(".gz") else packed)


def restore(database, keys):
    for key, (kind, value) in keys.items():
        database.delete(key)
        match kind:
            case "hash":
                database.hset(key, mapping=value)
            case "zset":
                database.zadd(key, value)
            case "set":
                database.sadd(key, *value)
            case "stream":
                for position, fields in value:
                    database.xadd(key, fields, position)


def covers(new, old):
    """A later release may add fields to a result."""
    if isinstance(old, dict):
        return all(covers(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(covers, new, old))
    return new == (pytest.approx(old) if isinstance(old, float) else old)


def command(url, *arguments, status=0):
    ended = CliRunner().invoke(app, [*map(str, arguments), "--redis", url])
    assert ended.exit_code == status, ended.output
    return ended.stdout


def views_of(url, name, folder):
    """Returns what each command shows of a run. Of the HTML report, that is its visible text."""
    views = {
        view: json.loads(command(url, view, name, "--json"))
        for view in ("status", "result", "report")
    }
    command(url, "report", name, "--html", folder / "report.html")
    page = (folder / "report.html").read_text("utf-8").partition("</style>")[2]
    table = command(url, "export", name, "--what", "results").removeprefix("\ufeff")
    return views | {
        "runs": json.loads(command(url, "runs", "--json")),
        "events": list(map(json.loads, command(url, "events", name).splitlines())),
        "html": html.unescape(re.sub(r"<[^>]*>", " ", page)),
        "best": command(url, "export", name, "--what", "best"),
        "frontier": json.loads(command(url, "export", name, "--what", "frontier")),
        "results": list(csv.DictReader(table.splitlines(keepends=True))),
    }


def figures_in(text):
    return _FIGURE.findall(text)


def without_wording(view, is_prose=False):
    """Returns a view in which only the figures are left of each sentence."""
    if isinstance(view, dict):
        prose = (*_PROSE, "name") if "id" in view else _PROSE  # beside an id, a name is a title
        return {key: without_wording(value, key in prose) for key, value in view.items()}
    if isinstance(view, list):
        return [without_wording(each, is_prose) for each in view]
    return figures_in(view) if is_prose and isinstance(view, str) else view
