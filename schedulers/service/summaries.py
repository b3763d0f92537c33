"""Keeps a long run's stored summary, as its scheduler has already read the log."""

import asyncio
import logging

from evofleet.infra.store import summaries
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.reporting.build_summary import details_of, summary_of
from evofleet.pipelines.reporting.schemas.summary import Details, Summary

log = logging.getLogger(__name__)

SHORTEST_LOG = 5000  # entries; fewer are read in a moment
_GROWTH = 1.1  # of the log between summaries, so that their total cost stays linear
_PATIENCE = 10  # seconds for a write, which a full Redis would hold up without end


class SummaryWriter:
    """Stores a summary when the run halts, and whenever its log has grown by a tenth."""

    def __init__(self, run: RunStore, view: RunView) -> None:
        self._run, self._view, self._next_at = run, view, float(SHORTEST_LOG)

    @property
    def is_due(self) -> bool:
        view = self._view
        return view.entries >= (SHORTEST_LOG if view.state.lifecycle.halted else self._next_at)

    async def write(self) -> None:
        view = self._view
        self._next_at = max(view.entries * _GROWTH, view.entries + SHORTEST_LOG)
        try:
            built = await asyncio.to_thread(self._build)  # other runs are scheduled meanwhile
            async with asyncio.timeout(_PATIENCE):
                await summaries.write(self._run, view.position, *built)
        except TimeoutError:
            log.warning("Redis does not take the run's summary, so its readers will use the log")
        except Exception:  # the run does not depend on it
            log.exception("cannot store the run's summary, so its readers will use the log")

    def _build(self) -> tuple[Summary, Details | None]:
        view, halted = self._view, self._view.state.lifecycle.halted
        status = halted.state if halted else "running"
        summary = summary_of(self._run.name, status, view.state, view.usage)
        return summary, details_of(summary, view.state, view.timeline)
