"""Inputs that are past a stated limit. Each case makes one, and returns the call that reads it."""

import itertools
import json
import struct
import zipfile
from functools import partial, reduce
from pathlib import Path

import openpyxl

import evofleet
from evofleet.cli.options.run_file import given_options

MB = 2**20
ROW = {"input": "q", "answer": "a"}
ROWS = [{"input": f"q{n}", "answer": "a"} for n in range(20)]
PNG = b"\x89PNG\r\n\x1a\n"
SHEET = "xl/worksheets/sheet1.xml"


def options(**given):
    usual = {"prompt": "Answer.", "train": ROWS, "task_model": "openai/task"}
    return partial(evofleet.optimize, **usual | given)


def written(name, start, unit, end="", size=40 * MB):
    """Return a file of about `size` bytes, in which `unit` repeats."""
    with Path(name).open("wb") as file:
        file.write(start.encode())
        file.writelines(itertools.repeat((unit * -(-MB // len(unit))).encode(), size // MB))
        file.write(end.encode())
    return name


def sparse(name, size, start=b""):
    with Path(name).open("wb") as file:
        file.write(start)
        file.truncate(size)
    return name


def nested(wrap, depth):
    return reduce(lambda inner, _: wrap(inner), range(depth), {})


def data_file(*parts, **size):
    return options(train=written(*parts, **size))


def huge_file(option, name, **others):
    return options(**{option: sparse(name, 64 * 2**30)}, **others)


def run_file(text):
    Path("run.toml").write_text(text)
    return partial(_run, Path("run.toml"))


def _run(path):
    with given_options(path, {}) as given:
        options(**{name: value for name, value in given.items() if value})()


def workbook(part, before, unit, size, *, stated=None):
    """Put `size` bytes of `unit` into one part of a workbook, which may have a `stated` size."""
    book = openpyxl.Workbook()
    book.active.append(list(ROW))
    book.active.append(list(ROW.values()))
    book.save("small.xlsx")
    with (
        zipfile.ZipFile("small.xlsx") as small,
        zipfile.ZipFile("rows.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as large,
    ):
        for name in set(small.namelist()) - {part}:
            large.writestr(name, small.read(name))
        head, mark, tail = small.read(part).rpartition(before.encode())
        assert mark
        with large.open(part, "w") as file:
            file.write(head)
            for _ in range(size // MB):
                file.write(unit.encode() * (MB // len(unit)))
            file.write(mark + tail)
    if stated:
        data = bytearray(Path("rows.xlsx").read_bytes())
        struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, stated)
        Path("rows.xlsx").write_bytes(data)
    return options(train="rows.xlsx")


def parquet(column):
    import pyarrow
    import pyarrow.parquet

    cells = column(pyarrow)
    table = pyarrow.table({"more": cells} | {k: [v] * len(cells) for k, v in ROW.items()})
    pyarrow.parquet.write_table(table, "rows.parquet", compression="zstd", store_schema=False)
    return options(train="rows.parquet")


def _repeated(arrow, times):
    return arrow.DictionaryArray.from_arrays([0] * times, ["x" * 4 * MB])


def _one_list(arrow, values):
    return arrow.ListArray.from_arrays([0, len(values)], values)


def images(row):
    sparse("a.png", 8 * MB, PNG)
    return options(train=[ROW | row])


def json_file(option, text, **others):
    Path("given.json").write_text(text)
    return options(**{option: "given.json"}, **others)


_PART = {"type": "image_url", "image_url": "a.png"}
_HEADER, _OPEN = "input,answer\n", '{"input": "q", "answer": "a", "more": '
SET, DEEP, LONG = "a set holds at most", "nested", "the row is (longer|too large)"
VALUES, TEXT = "commas and brackets", "larger than 16 MB"

# By name: the refusal, and what makes the input.
CASES = {
    **{
        f"huge {kind}": ("larger than 128 MB", partial(huge_file, "train", f"rows.{kind}"))
        for kind in ("csv", "jsonl", "xlsx", "parquet")
    },
    "csv rows": (SET, lambda: data_file("rows.csv", _HEADER, "q,a\n")),
    "tsv rows": (SET, lambda: data_file("rows.tsv", 'input\tanswer\n"q"\ta\n', "q\ta\n")),
    "csv cell": ("at most 1,048,576", lambda: data_file("rows.csv", _HEADER + "q,", "a")),
    "csv cells": ("at most 1,048,576", lambda: data_file("rows.csv", _HEADER, "ab,")),
    "csv cells on many lines": ("at most 1,", lambda: data_file("rows.csv", _HEADER, '"a\n",')),
    "json rows": (SET, lambda: data_file("rows.json", "[", "{},", "{}]", size=MB)),
    "jsonl rows": (SET, lambda: data_file("rows.jsonl", "", json.dumps(ROW) + "\n")),
    "json row": (VALUES, lambda: data_file("rows.jsonl", _OPEN + "[", "[],", "[]]}")),
    "json text": (LONG, lambda: data_file("rows.jsonl", _OPEN + '"', "a", '"}')),
    "json depth": (DEEP, lambda: data_file("rows.jsonl", _OPEN, "[")),
    "endless rows": (SET, lambda: options(train=itertools.repeat(ROW | {"input": "q" * 10**6}))),
    "deep row": (DEEP, lambda: options(train=[ROW | nested(lambda x: {"a": x}, 5000)])),
    "shared lists": (LONG, lambda: options(train=[ROW | {"more": [[0] * MB] * MB}])),
    "shared texts": (LONG, lambda: options(train=[ROW | {"more": ["x" * MB] * 10**5}])),
    "shared keys": (LONG, lambda: options(train=[ROW | {"more": [{"x" * MB: 0}] * 10**5}])),
    "xlsx that expands": (
        "unpacks to more",
        lambda: workbook(SHEET, "</row>", " ", MB, stated=2**31),
    ),
    "xlsx that hides its size": (
        "unpacks to more",
        lambda: workbook("xl/styles.xml", "</cellXfs>", " ", 513 * MB, stated=1000),
    ),
    "xlsx cells": ("XML tags", lambda: workbook(SHEET, "</row>", "<c/>", 32 * MB)),
    "xlsx styles": ("XML tags", lambda: workbook("xl/styles.xml", "</cellXfs>", "<xf/>", 32 * MB)),
    "parquet rows": (SET, lambda: parquet(lambda arrow: arrow.nulls(10**6))),
    "parquet texts": (SET, lambda: parquet(lambda arrow: _repeated(arrow, 256))),
    "parquet list of texts": (SET, lambda: parquet(lambda a: _one_list(a, _repeated(a, 256)))),
    "parquet list": (LONG, lambda: parquet(lambda a: _one_list(a, a.nulls(10**7, "int8")))),
    "image": ("than 8 MB", lambda: options(train=[ROW | {"image": sparse("a.png", 2**36, PNG)}])),
    "images of a row": (SET, lambda: images({"image": ["a.png"] * 1000})),
    "images of a chat": (
        SET,
        lambda: images({"input": [{"role": "user", "content": [_PART]}] * 1000}),
    ),
    "prompt": ("longer than 1,000,000", lambda: options(prompt="word " * 10**7)),
    "prompt file": (TEXT, lambda: run_file(f"prompt_file = '{written('seed.txt', '', 'a ')}'")),
    "components": ("256", lambda: options(prompt={f"c{n}": "text" for n in range(10**5)})),
    "template": ("prompt", lambda: options(prompt="{{ input * 10**10 }}", template="jinja")),
    "must-pass rows": (
        "at most 500 may",
        lambda: options(train=[ROW | {"input": f"q{n}", "must_pass": True} for n in range(2000)]),
    ),
    "labels": (
        "takes 1,000 labels",
        lambda: options(
            train=[{"input": f"q{n}", "answer": f"a{n}"} for n in range(3000)], metric="label"
        ),
    ),
    "run file": (TEXT, lambda: partial(_run, Path(written("run.toml", "a = [", "[],", "]")))),
    "run file's keys": ("k0", lambda: run_file("".join(f"k{n} = 1\n" for n in range(30_000)))),
    "run file's depth": ("not valid TOML", lambda: run_file("a = " + "[" * MB)),
    "run file's dotted key": (DEEP, lambda: run_file("a." * MB + "a = 1")),
    "run file's inline key": (DEEP, lambda: run_file("a = {" + '"a".' * MB + "a = 1}")),
    "tools file": (TEXT, lambda: options(tools=written("tools.json", "[", "[],", "[]]"))),
    "tools' depth": ("tools", lambda: json_file("tools", "[" * MB)),
    "shared tools": ("too large", lambda: options(tools=[[{"name": "f"}] * MB] * MB)),
    "descriptions": (
        "takes 255 descriptions",
        lambda: options(
            tools=[{"name": f"f{n}", "description": "d"} for n in range(5000)],
            optimize_tools=True,
        ),
    ),
    "schema file": (TEXT, lambda: options(json_schema=written("s.json", "[", "[],", "[]]"))),
    "schema's depth": (
        "json_schema",
        lambda: json_file("json_schema", json.dumps(nested(lambda x: {"not": x}, 500))),
    ),
}
