"""Fills the templates that the dashboard's pages and the HTML report share."""

import re
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from evofleet.client.prompt_files import PromptFile
from evofleet.pipelines import figures
from evofleet.pipelines.reporting import formatting, verdict
from evofleet.pipelines.text import count

_COMMAND = re.compile(r"`([^`\n]+)`")


class Page(NamedTuple):
    """One state of a page, as the browser's script gets it."""

    title: str
    html: str
    files: tuple[PromptFile, ...] = ()  # to copy and download; HTML would change their line ends
    charts: dict[str, Any] | None = None


class Pager(NamedTuple):
    """One page of a list. `query` has the filters that its links keep."""

    number: int
    size: int
    total: int
    query: dict[str, str]

    @classmethod
    def of(cls, query: dict[str, str], size: int, total: int) -> "Pager":
        """Return the page that a query asks for, or the nearest that exists."""
        wanted = query.get("page", "")
        number = int(wanted) if re.fullmatch(r"[0-9]{1,9}", wanted) else 1
        return cls(max(1, min(number, -(-total // size))), size, total, query)

    @property
    def part(self) -> slice:
        return slice((self.number - 1) * self.size, min(self.total, self.number * self.size))


def render(template: str, /, **values: object) -> str:
    """Return a template's HTML. Every value is escaped, so no prompt or reply can be markup."""
    return _environment().get_template(f"{template}.html").render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("evofleet.dashboard"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"formatting": formatting, "figures": figures, "verdicts": verdict}
    environment.globals |= {"count": count, "query": _query}
    environment.filters |= {"whole": _whole, "with_commands": _with_commands, "zip": zip}
    return environment


def _query(given: dict[str, str], **changes: object) -> str:
    """Return a query string with these changes, on its first page. None removes a filter."""
    fields = given | {"page": None} | changes
    return "?" + urlencode({name: value for name, value in fields.items() if value is not None})


def _whole(number: float | None) -> str:
    return "-" if number is None else f"{number:,.0f}"


def _with_commands(text: str) -> Markup:
    """Set what a message has between backticks as code."""
    return Markup(_COMMAND.sub(r"<code>\1</code>", str(escape(text))))
