"""How long a search has gone without progress. Rounds overlap, so it counts closed proposals."""

from bisect import bisect_left

from evofleet.pipelines.state.run_state import RunState


def idle_rounds(state: RunState, rung: int) -> int:
    """Return the whole rounds, on every island, begun and ended since `rung` last made progress.

    Progress is a candidate moving up from the rung or, on the last, a better best score.
    """
    closed, search = state.proposals.closed, state.spec.search
    since = len(closed) - bisect_left(closed, state.progress.last_advance.get(rung, 0))
    return since // (search.width * search.islands)
