"""A long run's stored summary. It is derived from the log, so it can be dropped at any time."""

from importlib.metadata import version

from pydantic import ValidationError

from evofleet.infra.store.codec import NewerFormat, pack, unpack
from evofleet.infra.store.run_store import RunStore
from evofleet.infra.store.staging import Staging
from evofleet.pipelines.reporting.build_result import spend_of
from evofleet.pipelines.reporting.schemas.summary import Details, Summary

_RELEASE = version("evofleet").encode()  # another may derive other figures from the same log


async def write(run: RunStore, position: bytes, summary: Summary, details: Details | None) -> None:
    """Store the summary of the run's log up to `position`."""
    fields = {"release": _RELEASE, "position": position, "summary": pack(summary)}
    if details:
        fields["details"] = pack(details)
    async with Staging(run.store, run.key("")) as staging:
        await staging.write("summary", fields.items())
        await staging.call("summarise", position)


async def read(run: RunStore, *, detailed: bool) -> tuple[Summary, Details | None] | None:
    """Return the stored summary with the present spend, or None if there is none that holds.

    That of a running run may lack its latest results.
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
    if page is None or page.lost_position or summary.status.status.encode() != state:
        return None
    # Calls that were open at a halt are settled after it.
    spent = {"spend": spend_of(page.usage)}
    status, result = summary.status, summary.result
    summary = Summary(
        status=status.model_copy(update=spent), result=result and result.model_copy(update=spent)
    )
    return summary, details
