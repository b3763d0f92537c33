"""Implements `doctor`, `init` and `--dry-run`."""

import json
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import typer

from evofleet.cli.exit import FAILED, print_json
from evofleet.cli.options.run_file import given_options
from evofleet.cli.terminal import err, out, say, warn
from evofleet.client.blocking import iterate_blocking, run_blocking
from evofleet.client.build.problem import read_problem
from evofleet.client.doctor import examine
from evofleet.client.dry_run import Detectable, DryRun, dry_run
from evofleet.client.runs.prepare import previous_run_of
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.text import clip, count

_SHOWN = 400  # characters
_SUFFIXES = ("csv", "jsonl", "json", "tsv", "xlsx", "parquet")


def doctor(run_file: Path | None, flags: Mapping[str, Any], as_json: bool) -> None:
    checks = []
    with given_options(run_file, flags) as options:
        for check in iterate_blocking(examine(options)):
            checks.append(check)
            if not as_json:
                line = f"{'ok    ' if check.ok else 'FAILED'}  {check.name}: {check.detail}"
                say(out, line, "" if check.ok else "red")
    healthy = all(check.ok for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": [check.model_dump() for check in checks]})
    if not healthy:
        raise typer.Exit(FAILED)


def init(path: Path) -> None:
    there = (
        f"train.{suffix}" for suffix in _SUFFIXES if (path.parent / f"train.{suffix}").exists()
    )
    template = Template((files("evofleet.cli.runs") / "run.toml").read_text("utf-8"))
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(template.substitute(train=json.dumps(next(there, "train.csv"))))
    except OSError as error:
        raise BadInput(f"{path}: cannot write it: {error.strerror}") from error
    say(out, f"Wrote {path}. Edit it, then try it with: evofleet optimize {path} --dry-run")


def try_run(run_file: Path | None, flags: Mapping[str, Any], as_json: bool) -> None:
    with given_options(run_file, flags) as options:
        tried = run_blocking(dry_run(read_problem(options, previous=previous_run_of(options))))
    for note in tried.notes:
        say(err, note, "dim")
    warn(tried.warnings)
    if as_json:
        print_json(tried.model_dump(mode="json"))
    else:
        _show(tried)
    if tried.forecast is None:
        say(err, "Error: none of the rows could be scored.", "red")
        raise typer.Exit(FAILED)


def _show(tried: DryRun) -> None:
    for row in tried.rows:
        say(
            out,
            f"\n{tried.metric}: {'no score' if row.score is None else f'{row.score:g}'}",
            "bold",
        )
        for name, text in row.model_dump(exclude={"score"}).items():
            if text:
                say(out, f"  {name:10}{clip(text, _SHOWN)}".replace("\n", "\n" + " " * 12))
    if ahead := tried.forecast:
        cost = "an unknown cost" if ahead.cost is None else f"${ahead.cost:,.2f}"
        calls = f"{count(ahead.evals, 'evaluation')}, {count(ahead.reflections, 'reflection')}"
        time = f"{ahead.seconds / 60:,.0f} min" if ahead.seconds > 90 else f"{ahead.seconds:.0f} s"
        say(
            out,
            f"\nIf only its limits end it, the run takes about {calls}, {cost} and {time}.",
            "bold",
        )
        say(out, "That is a rough estimate. A run that reaches its target or converges takes less.")
    if tried.detectable:
        say(out, _detectable_text(tried.detectable))


def _detectable_text(can: Detectable) -> str:
    """Say what gain the rows can show, and how to show a smaller one."""
    rows = count(can.n, f"different {can.on} row")
    use_test = " Give --test rows: they select nothing, so they can show a smaller gain."
    advice = use_test if can.on == "val" else ""
    # A gain of 1 needs every row to go from wrong to right, which no real run can count on.
    if can.smallest is None or can.smallest == 1:
        return f"With {rows}, there are too few rows to show a gain in a pass rate.{advice}"
    if can.typical is None:
        typical = ". If 1 in 20 does, there are too few rows to show any"
    else:  # the two are equal where 1 in 20 rounds to no row
        typical = "" if can.typical == can.smallest else f", and {can.typical:.3f} if 1 in 20 does"
    return (
        f"With {rows}, the smallest gain in a pass rate that can be shown is {can.smallest:.3f} "
        f"if no row gets worse{typical}.{advice}"
    )
