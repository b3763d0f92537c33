"""Creates a run, or resumes the one that has its name."""

from evofleet.client.build.plan import Plan
from evofleet.client.runs.resuming import as_it_began
from evofleet.infra.store.protocols import Head, StoredRun
from evofleet.pipelines.errors import BadOption

_LEFT_AS_IT_IS = {
    "running": "This run is already under way.",
    "finished": "This run has already finished. Higher limits reopen it, in `evofleet resume`.",
    "paused": "This run exists, and is paused. `evofleet resume` goes on with it.",
    "cancelled": "This run exists, and was cancelled. `evofleet resume` goes on with it.",
}


async def launch(run: StoredRun, asked: Plan, *, alone: bool, attended: bool = True) -> list[str]:
    """Create or resume the run, and return notes for the user on which it was.

    A caller that is `alone` holds the run's lock, so a run that looks alive was abandoned. One that
    is not `attended` may be a retry or a timer, and must not undo a pause or a cancel.
    """
    standing = {"finished", *([] if alone else ["running"])}
    standing |= set() if attended else {"paused", "cancelled"}
    while True:  # again where another client changed the run between our read and our write
        known = await run.head()
        # A run that never scored has nothing to lose, so its mistakes can be fixed in place.
        if known is None or not (known.has_scores or known.state in standing - {"finished"}):
            if await run.create(asked.started, asked.identity, asked.seeds, asked.rows, known):
                return []
            continue
        plan, changes = await as_it_began(run, known, asked)
        if changes:
            raise BadOption(
                "name",
                f"the run {run.name!r} exists, and its scores do not hold for this one, which "
                f"differs in {', '.join(changes)}. Use another name; cached replies are reused",
            )
        if known.state in standing and (known.spec == plan.spec or not attended):
            other = "" if known.spec == plan.spec else " Its own settings stand, and not these."
            return [_LEFT_AS_IT_IS[known.state] + other]
        if await run.resume(known, plan.started):
            return [_resumed(known, plan)]


def _resumed(known: Head, plan: Plan) -> str:
    before, after = known.spec.task_model, plan.spec.task_model
    moved = before and after and before.api_base != after.api_base
    kept = "; its scores from the earlier endpoint are kept" if moved else ""
    if known.state == "finished" and plan.spec.sizes.test:
        return f"Reopening the run{kept}. Test is scored again if the best prompt changes."
    return f"Resuming the run{kept}."
