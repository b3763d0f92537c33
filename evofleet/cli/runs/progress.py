"""Shows a run's progress: a live panel on a terminal, and plain lines on a pipe."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.live import Live

from evofleet.cli.runs.views import status_view
from evofleet.cli.terminal import err, say
from evofleet.pipelines.reporting.schemas.result import Status

_LINE_EVERY = 10  # seconds, where the best score stands still


class Progress:
    """Draws each status, and prints each note and warning only once."""

    def __init__(self) -> None:
        self.said: set[str] = set()
        self._last_line: Status | None = None

    @contextmanager
    def shown(self) -> Iterator[Callable[[Status], None]]:
        """Yield the function that draws a status."""
        if not err.is_interactive:
            yield self._line
            return
        with Live(console=err, transient=True, redirect_stdout=False) as live:

            def draw(status: Status) -> None:
                self._announce(status)
                live.update(status_view(status))

            yield draw

    def _line(self, status: Status) -> None:
        self._announce(status)
        last = self._last_line
        moved = last is None or last.best != status.best
        if moved or (last and status.spend.seconds - last.spend.seconds >= _LINE_EVERY):
            say(err, str(status))
            self._last_line = status

    def _announce(self, status: Status) -> None:
        lines = [(f"Run {status.run}", "bold"), *((note, "dim") for note in status.notes)]
        paused = f"It is paused after {status.spend.seconds:.0f} s, until `evofleet resume`."
        lines += [(paused, "yellow")] if status.status == "paused" else []
        lines += [(f"Warning: {warning}", "yellow") for warning in status.warnings]
        for text, style in lines:
            if text not in self.said:
                self.said.add(text)
                say(err, text, style)
