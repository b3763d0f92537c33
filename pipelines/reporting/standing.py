"""Where each candidate stands in its run, and the evidence on which it got there."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple, get_args

from evofleet.pipelines.data.examples import Split
from evofleet.pipelines.reporting.row_groups import grouped, must_pass_rows, shared_rows
from evofleet.pipelines.reporting.schemas.result import State
from evofleet.pipelines.reporting.scorecards import score_on
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.text import count

_PRUNED_BY = {
    "cohort": "others of its round scored higher there",
    "queue": "better candidates filled the queue for validation",
    "must_pass": "it broke a must-pass row",
}


class Evidence(NamedTuple):
    """A candidate against one rival, on some rows that both were scored on."""

    rival: CandidateState
    role: str
    part: str  # a split, or "must-pass"
    rows: int
    own: float
    theirs: float
    fixed: int
    broken: int


def present_state(stored: State, *, is_abandoned: bool) -> State:
    """Return a run's state. A local run whose command was killed could not record its end."""
    return "interrupted" if is_abandoned and stored in ("running", "paused") else stored


def is_searching(status: State, ended_by: object) -> bool:
    """Return whether a candidate that waits for its next rung may still get there."""
    return status in ("running", "paused") and not ended_by


def fate_of(candidate: CandidateState, state: RunState, status: State) -> str:
    """Return its status in one word."""
    if candidate is state.best:
        return "best"
    if candidate.status in ("queued", "measuring") and not is_searching(
        status, state.lifecycle.selected
    ):
        return "unfinished"
    return "evaluating" if candidate.status == "measuring" else candidate.status


def ranked(state: RunState) -> list[CandidateState]:
    """Return the best, then the others that have a val score by that score, then the newest."""
    best, archive = state.best, state.archive
    newest_first = [*state.population.by_id.values()][::-1]
    return sorted(
        newest_first,
        key=lambda c: (c is not best, -archive.quality(c) if c.status == "archived" else inf),
    )


def decision_text(candidate: CandidateState, state: RunState, status: State) -> str:
    """Say why it was kept or dropped, and what else its scores depend on."""
    sentences = [_decision(candidate, state, status)]
    if unanswered := len(candidate.unanswered):
        rows = count(len(candidate.outcomes), "row")
        sentences.append(f"The provider gave no reply on {unanswered:,} of its {rows}.")
    if candidate.failed:
        rows = count(candidate.failed, "row")
        sentences.append(
            f"It could not be scored on {rows}. In the ranking, those have the run's lowest score."
        )
    return " ".join(sentences)


def _decision(candidate: CandidateState, state: RunState, status: State) -> str:
    fate, verdict = fate_of(candidate, state, status), candidate.verdict
    if fate == "best":
        return _why_best(candidate, state)
    if fate == "archived":
        return "It was sent every val row and kept, and another candidate ranks above it."
    if fate == "unfinished":
        return "The search stopped before it was scored on all of val."
    if fate != "pruned" or verdict is None:
        return "It is still being evaluated."
    seen = candidate.prefix["val"]
    where = f"after {count(seen, 'val row')}" if seen else "on its train minibatch"
    rival = f"the candidate {verdict.against[:8]}" if verdict.against else "its rival"
    if candidate.parent and verdict.against == candidate.parent.id:
        rival = "its parent"
    why = _PRUNED_BY.get(verdict.by, f"it did too little against {rival} to be worth more rows")
    if verdict.by == "gate" and verdict.gain is None:
        why = f"it had no row on which to compare it with {rival}"
    return f"It was pruned {where}, as {why}."


def evidence_on(candidate: CandidateState, state: RunState) -> Iterator[Evidence]:
    """Yield its results against its parent, the rival of its last verdict, and the seed."""
    verdict = candidate.verdict
    against = state.population.by_id.get(verdict.against or "") if verdict else None
    roles = {against: "the gate's rival", candidate.parent: "its parent"}
    roles[state.baseline] = (
        "its parent, the seed" if state.baseline is candidate.parent else "the seed"
    )
    for rival, role in roles.items():
        if rival is None or rival is candidate:
            continue
        parts: dict[str, list[str]] = {s: shared_rows(rival, candidate, s) for s in get_args(Split)}
        for part, rows in (parts | {"must-pass": must_pass_rows(state, rival, candidate)}).items():
            own, theirs = (score_on(state, each, rows, of=len(rows)) for each in (candidate, rival))
            if own and theirs:
                groups = grouped(state, rival, candidate, rows)
                moved = len(groups["fixed"]), len(groups["broken"])
                yield Evidence(rival, role, part, len(rows), own.score, theirs.score, *moved)


def _why_best(best: CandidateState, state: RunState) -> str:
    archive = state.archive
    if best.status != "archived":
        return "It is the best, as it reached the target on a part of val."
    higher = [each for each in archive.elites if archive.quality(each) > archive.quality(best)]
    if not higher:
        return "It is the best: no candidate ranks higher on val."
    if all(archive.unmet(each) > archive.unmet(best) for each in higher):
        return "It is the best: those that score higher on val fail more must-pass rows."
    return (
        "It is the best. Another has a higher mean on val, but is within the noise and costs more "
        "to serve, or does not lead on the rows that both got a reply for."
    )
