"""Writing to the terminal. Users' and models' text is never markup or an escape sequence."""

from collections.abc import Collection, Iterable

from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from evofleet.pipelines.text import printable

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def new_table(*headings: str, words: int = 1) -> Table:
    """The first `words` columns hold text, and the others numbers."""
    table = Table(box=None, pad_edge=False, header_style="dim")
    for index, heading in enumerate(headings):
        justify: JustifyMethod = "left" if index < words else "right"
        table.add_column(plain(heading), justify=justify, overflow="fold")
    return table


def say(console: Console, text: str, style: str = "") -> None:
    """Unwrapped, so that what is copied from the screen is what was written."""
    console.print(plain(text, style), soft_wrap=True)


def warn(warnings: Iterable[str], already_said: Collection[str] = ()) -> None:
    for line in (f"Warning: {warning}" for warning in warnings):
        if line not in already_said:
            say(err, line, "yellow")
