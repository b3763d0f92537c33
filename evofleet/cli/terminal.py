"""Writes to the terminal. Text from users and models is never read as markup or escape codes."""

from collections.abc import Collection, Iterable

from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from evofleet.pipelines.text import printable

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def plain(text: str, style: str = "") -> Text:
    """Return text with its control characters escaped."""
    return Text(printable(text), style)


def new_table(*headings: str, words: int = 1) -> Table:
    """Return a table whose first `words` columns hold text, and whose others hold numbers."""
    table = Table(box=None, pad_edge=False, header_style="dim")
    for index, heading in enumerate(headings):
        justify: JustifyMethod = "left" if index < words else "right"
        table.add_column(plain(heading), justify=justify, overflow="fold")
    return table


def say(console: Console, text: str, style: str = "") -> None:
    """Print a line without wrapping it, so that it can be copied from the screen exactly."""
    console.print(plain(text, style), soft_wrap=True)


def warn(warnings: Iterable[str], already_said: Collection[str] = ()) -> None:
    for line in (f"Warning: {warning}" for warning in warnings):
        if line not in already_said:
            say(err, line, "yellow")
