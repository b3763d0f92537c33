"""Writes all that follows from the options' declarations: `python -m scripts.generate_options`.

The flags are written out because importing the declarations, with the strategies and metrics that
they name, would slow `--help`. `evofleet.Options` is written out because type checkers read only
source.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic.fields import FieldInfo

from evofleet.client.options.declarations import Declaration, declarations_of
from evofleet.client.options.settings import OPTIONS
from evofleet.pipelines.config.option import Option, Topic
from evofleet.pipelines.config.spec import Limits
from evofleet.pipelines.records import Record, parts_of

ROOT = Path(__file__).parents[1]
COMMAND = "python -m scripts.generate_options"
_BANNER = f"# Written by `{COMMAND}`. Do not edit.\n# fmt: off"
_UNBOUNDED = 10**6  # a larger bound only guards against overflow, and is not shown
_METAVARS = {"switch": None, "int": "N", "float": "X", "numbers": "A,B", "pairs": "K=V"}
_TYPES = {
    "switch": "bool",
    "int": "int",
    "float": "float",
    "text": "str",
    "repeated": "Sequence[str]",
    "numbers": "Sequence[float]",
    "pairs": "Mapping[str, Any]",
}

_FLAGS = '''"""The flag of every run option, as plain data that is quick to import."""

{banner}

from evofleet.cli.options.flag import Flag
from evofleet.pipelines.config.option import Topic

FLAGS = {{
{flags}
}}
'''
_KEYWORDS = '''"""The run options as typed keyword arguments."""

{banner}

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from evofleet.pipelines.strategies.plugin import Strategy

Rows = str | os.PathLike[str] | Iterable[Any]
Scorer = str | Callable[..., Any]


class NewLimits(TypedDict, total=False):
    """The limits of a run, which a resume may change."""

{limits}


class Options(NewLimits, total=False):
    """The flags of `evofleet optimize`, with underscores. docs/options.md describes each."""

{others}
'''


class _CommandLine(Record):
    """What only a flag or a run file can give. It is read into `prompt`."""

    prompt_file: Annotated[
        tuple[str, ...],
        Option(Topic.DATA, "A seed prompt in a file.", "FILE", common=True, path=True),
    ] = ()


def generated() -> dict[Path, str]:
    """Return what each file should hold."""
    declared = {"prompt": OPTIONS["prompt"]} | declarations_of(_CommandLine) | OPTIONS
    by_topic = [each for topic in Topic for each in declared.values() if each.option.topic == topic]
    keywords = [each for each in by_topic if each.name in OPTIONS.keys() - {"prompt"}]
    limits = [each for each in keywords if each.name in Limits.model_fields]
    manual = ROOT / "docs/options.md"
    return {
        ROOT / "evofleet/cli/options/flag_table.py": _FLAGS.format(
            banner=_BANNER, flags="\n".join(map(flag_line, by_topic))
        ),
        ROOT / "evofleet/client/options/keywords.py": _KEYWORDS.format(
            banner=_BANNER,
            limits="\n".join(map(keyword_line, limits)),
            others="\n".join(keyword_line(each) for each in keywords if each not in limits),
        ),
        manual: _with_tables(manual.read_text("utf-8"), by_topic),
    }


def flag_line(declared: Declaration) -> str:
    option, values, default = declared.option, _values(declared), _default(declared)
    sentences = [_description(declared)]
    sentences += [f"One of {values}."] if declared.choices else []
    sentences += [f"From {values}."] if values[:1].isdigit() and " to " in values else []
    text = " ".join(sentences).replace("`", "")
    shown = "" if default in ("none", "off") else default.replace("`", "")
    fields = map(repr, (_flag(declared), declared.form, _metavar(declared), text, shown))
    marks = [f"{mark}=True" for mark in ("common", "verify", "path") if getattr(option, mark)]
    arguments = ", ".join([f"Topic.{option.topic.name}", *fields, *marks])
    return f"    {declared.name!r}: Flag({arguments}),"


def keyword_line(declared: Declaration) -> str:
    literal = declared.choices and f"Literal{declared.choices}"
    annotation = declared.option.python or literal or _TYPES[declared.form]
    optional = declared.default is None or declared.name in Limits.model_fields
    return (
        f"    {declared.name}: {annotation}{' | None' if optional and annotation != 'Any' else ''}"
    )


def manual_row(declared: Declaration) -> str:
    flag = _flag(declared)
    usage = f"`{' '.join(filter(None, [flag, _metavar(declared)]))}`"
    if flag.partition("/")[0] != _usual_flag(declared):
        usage += f" (`{declared.name}`)"
    cells = (usage + " †" * declared.option.verify, _default(declared), _values(declared))
    return f"| {' | '.join(cells)} | {_description(declared)} |"


def _with_tables(manual: str, declared: list[Declaration]) -> str:
    """Return the manual with a fresh table below each topic's marker."""
    for topic in Topic:
        before, marker, after = manual.partition(f"<!-- options: {topic.name} -->\n")
        if not marker:
            raise SystemExit(f"docs/options.md needs the line <!-- options: {topic.name} -->")
        rows = [manual_row(each) for each in declared if each.option.topic == topic]
        table = "\n".join(["| Option | Default | Values | Meaning |", "|---|---|---|---|", *rows])
        manual = f"{before}{marker}{table}\n" + re.sub(r"\A(\|.*\n)*", "", after)
    return manual


def _usual_flag(declared: Declaration) -> str:
    return f"--{declared.name.replace('_', '-')}"


def _flag(declared: Declaration) -> str:
    """Return the flag's spelling. A switch that is on by default gets a form that turns it off."""
    flag = _usual_flag(declared)
    return declared.option.flag or (f"{flag}/--no{flag[1:]}" if declared.default is True else flag)


def _metavar(declared: Declaration) -> str | None:
    return declared.option.metavar or _METAVARS.get(declared.form, "NAME")


def _description(declared: Declaration) -> str:
    return declared.option.help + " Repeatable." * (declared.form in ("repeated", "pairs"))


def _default(declared: Declaration) -> str:
    match value := declared.default:
        case bool():
            text = "on" if value else "off"
        case int() | float():
            text = f"{value:,g}"
        case _:
            text = f"`{value}`" if value else "none"
    return (declared.option.default_text or "{}").format(text)


def _values(declared: Declaration) -> str:
    """Describe the choices of an option, or the range of a number."""
    if declared.choices:
        return ", ".join(f"`{choice}`" for choice in declared.choices)
    if declared.form not in ("int", "float", "numbers"):
        return ""
    bounds = dict(_bounds(declared.field))
    low, high = bounds.get("ge"), bounds.get("le", _UNBOUNDED)
    if "gt" in bounds:
        return f"above {bounds['gt']}" + (f", up to {high:,}" if high < _UNBOUNDED else "")
    if low is None:
        return ""
    return f"{low} to {high:,}" if high < _UNBOUNDED else f"{low} or more"


def _bounds(field: FieldInfo) -> Iterator[tuple[str, float]]:
    for part in parts_of(field):
        if isinstance(part, FieldInfo):
            yield from _bounds(part)
        yield from (
            (kind, getattr(part, kind)) for kind in ("ge", "gt", "le") if hasattr(part, kind)
        )


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8")
