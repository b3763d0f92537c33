"""Exports a run's results or the whole run, and imports a whole run."""

import csv
import gzip
import io
import re
import zlib
from pathlib import Path
from typing import IO, Literal

import msgpack

from evofleet.client.export_file import ExportFile, TooLarge
from evofleet.client.options.settings import RUN_NAME, read_settings
from evofleet.client.prompt_files import as_json, request_file, text_file
from evofleet.client.runs.backend import open_backend
from evofleet.client.runs.reader import RunReader, open_run, read, result_in
from evofleet.infra.store import reads
from evofleet.infra.store.codec import FORMAT, NewerFormat
from evofleet.infra.store.export import Changed, pages, restore
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.errors import BadInput, BadOption
from evofleet.pipelines.records import FIRST_FORMAT
from evofleet.pipelines.reporting.build_summary import exportable
from evofleet.pipelines.reporting.verdict import verdict_of

What = Literal["best", "prompt", "frontier", "results", "run"]
_MARK = "evofleet run"
_COLUMNS = "candidate strategy parent is_best row input expected output score feedback"
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")
_BATCH = 500
_BAD_DATA = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


async def export(redis: str | None, name: str, what: What, file: IO[bytes]) -> list[str]:
    """Write a part of a run, or all of it, to `file`, and return any warnings."""
    async with open_run(redis, name) as (backend, run):
        reader = await read(backend, RunView(run))
        if what == "run":
            await _whole(reader, file)
        elif what == "results":
            await _results(reader, file)
        elif what == "frontier":
            file.write(
                as_json([prompt.model_dump() for prompt in result_in(reader).frontier]).encode()
            )
        else:
            state = reader.view.state
            best = exportable(state, state.population.by_id[(result := result_in(reader)).best.id])
            found = await (request_file if what == "prompt" else text_file)(run, best)
            file.write(found.text.encode())
            verdict = verdict_of(result)
            loss = f"{verdict.sentence} {verdict.gain}" if verdict.tone == "bad" else ""
            return list(filter(None, (found.warning, loss)))
    return []


async def import_run(redis: str | None, path: Path, name: str | None) -> str:
    """Restore an exported run, and return its name."""
    name = read_settings({"name": name}).name
    try:
        with _opened(path) as file:
            exported = ExportFile(file)
            mark, version, own = exported.header()
            if mark != _MARK or not RUN_NAME.fullmatch(own):
                raise ValueError("it does not start as one")
            if version > FORMAT:
                raise NewerFormat(version)
            async with open_backend(redis) as backend:
                restored = await restore(RunStore(backend.store, name or own), exported.pages())
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise BadInput(f"{path}: cannot read it: {error.strerror}") from error
    except TooLarge as error:
        raise BadInput(f"{path}: it is too large to import: {error}") from error
    except (OSError, EOFError, zlib.error, msgpack.UnpackException, *_BAD_DATA) as error:
        problem = "it is no file from `evofleet export --what run`, or is damaged"
        raise BadInput(f"{path}: {problem} ({str(error)[:200] or type(error).__name__})") from error
    if not restored:
        raise BadOption("name", f"a run named {name or own!r} exists. Give this one another")
    return str(name or own)


def _opened(path: Path) -> IO[bytes]:
    return path.expanduser().open("rb")


async def _whole(reader: RunReader, file: IO[bytes]) -> None:
    """Write all of a run's stored data. The run must not change meanwhile."""
    run = RunStore(reader.backend.store, reader.view.run.name)
    islands = reader.view.state.spec.search.islands
    unsettled = BadInput(f"the run {run.name!r} is still at work. Pause it, and let its calls end")
    if reader.state == "running":
        raise unsettled
    with gzip.GzipFile("", "wb", 6, file) as packed:
        # This is the format of the pages. Each record in them carries its own.
        packed.write(msgpack.packb([_MARK, FIRST_FORMAT, run.name]))
        try:
            async for page in pages(run, islands):
                packed.write(msgpack.packb(page))
        except Changed:
            raise unsettled from None
        packed.write(msgpack.packb(None))


async def _results(reader: RunReader, file: IO[bytes]) -> None:
    """Write every scored row as CSV, with a byte order mark, without which Excel misreads UTF-8."""
    run, state = reader.view.run, reader.view.state
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    table, best = csv.writer(text), state.best
    table.writerow(_COLUMNS.split())
    for candidate in state.population.by_id.values():
        rows = sorted(candidate.outcomes, key=lambda row: (row.partition(":")[0], len(row), row))
        who = (
            candidate.id,
            candidate.strategy,
            candidate.parent and candidate.parent.id,
            candidate is best,
        )
        for batch in (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH)):
            traces = await reads.traces(run, candidate.id, batch)
            for example in await reads.examples(run, batch):
                outcome, trace = candidate.outcomes[example.id], traces[example.id]
                result = (trace.output, outcome.score, trace.full_feedback(outcome))
                table.writerow(
                    map(_inert, (*who, example.id, example.input, example.answer, *result))
                )
    text.detach()


def _inert(cell: object) -> object:
    """Put an apostrophe before a formula, so that a spreadsheet shows it as text."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
