"""Exports a run's results or the whole run, and imports a whole run."""

import asyncio
import csv
import gzip
import io
import json
import re
import zlib
from pathlib import Path
from typing import IO, Literal

import msgpack

from evofleet.client.export_file import ExportFile, TooLarge
from evofleet.client.options.settings import RUN_NAME, read_settings
from evofleet.client.runs.backend import open_backend
from evofleet.client.runs.reader import RunReader, open_run, read, result_in
from evofleet.infra.store import reads
from evofleet.infra.store.codec import FORMAT, NewerFormat
from evofleet.infra.store.export import Changed, pages, restore
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.errors import BadInput, BadOption
from evofleet.pipelines.records import FIRST_FORMAT
from evofleet.pipelines.reporting.prompt_export import as_given, as_request, gives_request
from evofleet.workers.evaluation.subprocess.jinja_renderer import render

What = Literal["best", "prompt", "frontier", "results", "run"]
_MARK = "evofleet run"
_COLUMNS = "candidate strategy parent is_best row input expected output score feedback"
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")
_BATCH = 500
_CHECKED = 50  # val rows on which an exported prompt is rendered
_OF_CHATS = (
    "It takes one text from the user, and the rows are chats or have images. Fill its last user "
    "message with a row's last one, keep the row's other turns and images around that, and add a "
    "row's own system message to the prompt."
)
_OF_ROWS = (
    "It lacks what evofleet itself does with a row: adding lettered choices, leaving out an empty "
    "context column, and writing a value as JSON."
)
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
            file.write(_json([prompt.model_dump() for prompt in result_in(reader).frontier]))
        else:
            return await (_prompt if what == "prompt" else _best)(reader, file)
    return []


async def _best(reader: RunReader, file: IO[bytes]) -> list[str]:
    """Write the best as its seed was written, and warn of what that form cannot hold."""
    result, run = result_in(reader), reader.view.run
    best = reader.view.state.population.by_id[result.best.id].content
    if best.chat and best.chat.shape == "request":
        return await _prompt(reader, file)
    if best.chat:
        (row,) = await reads.examples(run, first_rows("val", 1))
        file.write(_json(await asyncio.to_thread(as_given, best, row, render)))
    else:
        file.write(
            _json(best.components) if len(best.components) > 1 else f"{best.text}\n".encode()
        )
    is_whole = len(best.components) > 1 and not best.chat  # with any descriptions
    if (best.examples and not best.chat) or (
        result.best.params != result.seed.params and not is_whole
    ):
        needs = "parameters" if best.chat else "few-shot examples or parameters"
        return [
            f"This is its text alone. Its scores also need its {needs}, which "
            f"`evofleet export {run.name} --what prompt` includes."
        ]
    return []


async def _prompt(reader: RunReader, file: IO[bytes]) -> list[str]:
    """Write the best's whole request as a template, and warn where that cannot give it exactly."""
    result, state = result_in(reader), reader.view.state
    if state.spec.prompted_model is None:
        raise BadInput("an evaluator scored this run, so it has no request. Export `best`")
    best = state.population.by_id[result.best.id].content
    rows = await reads.examples(
        reader.view.run, first_rows("val", min(_CHECKED, state.spec.sizes.val))
    )
    exported = await asyncio.to_thread(as_request, best, rows[0], result.best.params, render)
    file.write(_json(exported))
    differ = await asyncio.to_thread(
        sum, (not gives_request(exported, best, row, render) for row in rows)
    )
    cause = _OF_CHATS if any(row.chat for row in rows) else _OF_ROWS
    warning = f"On {differ} of {len(rows)} val rows, this does not give the request that was scored"
    return [f"{warning}. {cause}"] if differ else []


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


def _json(value: object) -> bytes:
    return f"{json.dumps(value, indent=2, ensure_ascii=False)}\n".encode()
