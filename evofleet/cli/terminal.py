"""Writing to the terminal. Users' and models' text is never markup or an escape sequence."""

import re

from rich.console import Console
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def plain(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub(lambda match: ascii(match[0])[1:-1], text), style)


def say(console: Console, text: str, style: str = "") -> None:
    """Unwrapped, so that what is copied from the screen is what was written."""
    console.print(plain(text, style), soft_wrap=True)
