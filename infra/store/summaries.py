"""A long run's stored summary. It is derived from the log, so it can be dropped at any time."""

from importlib.metadata import version
from typing import NamedTuple

from pydantic import ValidationError

from evofleet.infra.store.codec import NewerFormat, pack, unpack
from evofleet.infra.store.run_store import RunStore
from evofleet.infra.store.staging import Staging
from evofleet.pipelines.reporting.build_summary import brought_forward, is_behind
from evofleet.pipelines.reporting.schemas.summary import Details, Summary
from evofleet.pipelines.reporting.standing import present_state

_RELEASE = version("evofleet").encode()  # another may derive other figures from the same log


class Stored(NamedTuple):
    """A stored summary, with the run's present state and spend."""

    summary: Summary
    details: Details | None
    is_behind: bool  # the log may have results that it lacks


async def write(run: RunStore, position: bytes, summary: Summary, details: Details | None) -> None:
    """Store the summary of the run's log up to `position`."""
    fields = {"release": _RELEASE, "position": position, "summary": pack(summary)}
    if details:
        fields["details"] = pack(details)
    async with Staging(run.store, run.key("")) as staging:
        await staging.write("summary", fields.items())
        await staging.call("summarise", position)


async def read(run: RunStore, *, detailed: bool, is_abandoned: bool = False) -> Stored | None:
    """Return the run's summary, or None if it has none that this release can use.

    A local run `is_abandoned` if its command is gone.
    """
    fields = ["release", "position", "summary", *["details"] * detailed]
    state, (release, position, packed, *rest) = await run.store.together(
        lambda reads: reads.hget(run.key("meta"), "state").hmget(run.key("summary"), fields)
    )
    if release != _RELEASE:
        return None
    try:
        summary, details = unpack(Summary, packed), unpack(Details, rest[0]) if any(rest) else None
    except (ValidationError, NewerFormat):  # another commit of this release wrote it
        return None
    page = await run.read_log(position)
    if page is None or page.lost_position or state is None:
        return None
    now = present_state(state.decode(), is_abandoned=is_abandoned)
    has_stopped = now != summary.status.status
    if has_stopped and now not in ("paused", "cancelled", "interrupted"):
        return None  # it lacks why the run ended
    later = (entry for _, entry in page.entries)
    behind = has_stopped or not page.is_last or is_behind(summary.status, later, page.usage)
    return Stored(brought_forward(summary, now, page.usage), details, behind)
