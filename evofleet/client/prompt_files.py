"""A candidate as it was scored, and the files in which `export` and the pages hand it over."""

import asyncio
import json
from typing import NamedTuple

from evofleet.infra.store import reads
from evofleet.infra.store.protocols import StoredRun
from evofleet.pipelines.data.descriptions import TOOLS
from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.data.templates import Turn
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.reporting.prompt_export import as_given, as_request, gives_request, outline
from evofleet.pipelines.reporting.schemas.summary import Exportable
from evofleet.workers.evaluation.subprocess.jinja_renderer import render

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


class PromptFile(NamedTuple):
    """One form of a candidate. `warning` says what the form cannot hold."""

    title: str
    name: str
    text: str
    warning: str = ""


class AsScored(NamedTuple):
    """All that a candidate's scores depend on."""

    texts: list[Turn]  # its messages by role or, for an evaluator, its components by name
    settings: list[Turn]  # its tools and parameters, in JSON
    files: list[PromptFile]  # the one to ship comes first


async def as_scored(run: StoredRun, candidate: Exportable) -> AsScored:
    content, params = candidate.content, candidate.params
    parts = {
        "tools": params.get(TOOLS),
        "parameters": {k: v for k, v in params.items() if k != TOOLS},
    }
    settings = [(name, as_json(value)) for name, value in parts.items() if value]
    text = await text_file(run, candidate)
    others = [PromptFile(f"the {name}", f"{name}.json", value) for name, value in settings]
    if not candidate.has_request:
        return AsScored(list(content.components.items()), settings, [text, *others])
    (row,) = await reads.examples(run, first_rows("val", 1))
    turns = await asyncio.to_thread(outline, content, row, render)
    request = await request_file(run, candidate)
    files = [request, text] if text.warning else list(dict.fromkeys((text, request)))
    return AsScored(turns, settings, [*files, *others])


async def text_file(run: StoredRun, candidate: Exportable) -> PromptFile:
    """Return a candidate as its seed was written."""
    content = candidate.content
    if content.chat and content.chat.shape == "request":
        return await request_file(run, candidate)
    if content.chat:
        (row,) = await reads.examples(run, first_rows("val", 1))
        messages = await asyncio.to_thread(as_given, content, row, render)
        file = PromptFile("the messages", "messages.json", as_json(messages))
    elif len(content.components) > 1:
        file = PromptFile("the components", "components.json", as_json(content.components))
    else:
        file = PromptFile("the text", "prompt.txt", f"{content.text}\n")
    is_whole = len(content.components) > 1 and not content.chat  # with any descriptions
    if not ((content.examples and not content.chat) or (candidate.has_own_params and not is_whole)):
        return file
    needs = "parameters" if content.chat else "few-shot examples or parameters"
    export = f"`evofleet export {run.name} --what prompt`"
    holder = export if candidate.is_best else "the whole request"
    warning = f"This is its text alone. Its scores also need its {needs}, which {holder} includes."
    return file._replace(title=f"{file.title} alone", warning=warning)


async def request_file(run: StoredRun, candidate: Exportable) -> PromptFile:
    """Return a candidate's whole request as a template, with a warning where that is not exact."""
    if not candidate.has_request:
        raise BadInput("an evaluator scored this run, so it has no request. Export `best`")
    content, params = candidate.content, candidate.params
    rows = await reads.examples(run, first_rows("val", min(_CHECKED, candidate.val_rows)))
    exported = await asyncio.to_thread(as_request, content, rows[0], params, render)
    differ = await asyncio.to_thread(
        sum, (not gives_request(exported, content, row, render) for row in rows)
    )
    cause = _OF_CHATS if any(row.chat for row in rows) else _OF_ROWS
    warning = f"On {differ} of {len(rows)} val rows, this does not give the request that was scored"
    warnings = [f"{warning}. {cause}"] if differ else []
    if any(row.tools and json.loads(row.tools) != params.get(TOOLS, []) for row in rows):
        warnings.append("Rows were scored with tools of their own, which this does not hold.")
    return PromptFile("the whole request", "request.json", as_json(exported), " ".join(warnings))


def as_json(value: object) -> str:
    return f"{json.dumps(value, indent=2, ensure_ascii=False)}\n"
