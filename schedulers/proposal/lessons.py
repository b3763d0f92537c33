"""What the evidence says of earlier edits, for reflection to learn from.

A score is a mean over train and val, which tells reflection nothing of any val row. The rows that
are named are from train, or must pass.
"""

from collections.abc import Collection
from itertools import islice
from statistics import fmean

from evofleet.pipelines.data.examples import split_of
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.jobs import Attempt
from evofleet.pipelines.state.log_entries import Refused
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.stats.must_pass import failed
from evofleet.pipelines.stats.paired import compare
from evofleet.schedulers.constants import TUNING

Attempts = tuple[Attempt, ...]


def of_children(state: RunState, parent: CandidateState, hidden: Collection[str]) -> Attempts:
    """Describe the parent's latest children. No row in `hidden` is named."""

    def described(child: CandidateState) -> Attempt:
        return attempt(state, child, parent, hidden) if child.verdict else _unscored(child)

    return tuple(
        _refused(*child) if isinstance(child, tuple) else described(child)
        for child in parent.children[-TUNING.earlier_children :]
    )


def of_lineage(state: RunState, parent: CandidateState, hidden: Collection[str]) -> Attempts:
    """Describe the edits that led to the parent, oldest first."""
    line = [parent, *islice(parent.lineage(), TUNING.earlier_ancestors)]
    edits = (attempt(state, c, c.parent, hidden) for c in line[::-1] if c.parent and _teaches(c))
    return tuple(edit.model_copy(update={"broke": (), "worst": None}) for edit in edits)


def of_other_parents(state: RunState, parent: CandidateState, hidden: Collection[str]) -> Attempts:
    """Describe the latest finished children that are neither the parent's nor its ancestors."""
    own = {parent, *islice(parent.lineage(), TUNING.earlier_ancestors)}
    others = (
        attempt(state, each, each.parent, hidden).model_copy(
            update={} if _broke_a_must_pass_row(each) else {"broke": ()}
        )
        for each in dict.fromkeys(reversed(state.progress.finished[-TUNING.calibration_window :]))
        if each.parent and each.parent is not parent and each not in own and _teaches(each)
    )
    return tuple(islice(others, TUNING.earlier_children))[::-1]


def attempt(
    state: RunState, child: CandidateState, rival: CandidateState, hidden: Collection[str]
) -> Attempt:
    """Describe a candidate's edit, and how it did against `rival`."""
    known = islice(child.outcomes, TUNING.latest_train_rows)
    rows = [row for row in known if split_of(row) != "test"]
    pair = compare(
        child.outcomes, rival.outcomes, rows, failure_score=state.score_range.low, credits=False
    )
    if not pair.count:
        return _unscored(child)

    def readable(rows: list[str]) -> list[str]:
        return [row for row in rows if split_of(row) == "train" and row not in hidden]

    crashed = [row for row in pair.rows if child.outcomes[row].fault == "scorer"]
    # A metric's feedback on one lost row says little. An evaluator's may say that nothing ran.
    telling = pair.rows if state.spec.one_problem else pair.losses
    quotable = readable([*crashed, *(telling if state.spec.scoring.is_evaluator else ())])
    allowed = failed(rival.outcomes, state.spec)
    binding = [row for row in failed(child.outcomes, state.spec) if row not in allowed]
    broke, quotable = binding or readable(pair.losses), binding or quotable
    last = child.verdict
    return Attempt(
        strategy=child.strategy,
        change=child.record.change,
        fate="rejected" if last and (last.verdict, last.rung) == ("pruned", 0) else "kept",
        scores=(fmean(pair.own), fmean(pair.rival)),
        broke=tuple(broke[: TUNING.broken_rows]),
        rows=pair.count,
        crashes=len(crashed),
        worst=(child.id, quotable[0]) if quotable else None,
    )


def _teaches(child: CandidateState) -> bool:
    """Return whether its lesson can be understood without the text that it changed."""
    return child.record.summarised or child.failed > 0 or _broke_a_must_pass_row(child)


def _broke_a_must_pass_row(child: CandidateState) -> bool:
    return bool(child.status == "pruned" and child.verdict and child.verdict.by == "must_pass")


def _unscored(child: CandidateState) -> Attempt:
    change = child.record.change
    return Attempt(strategy=child.strategy, change=change, fate="still being evaluated")


def _refused(strategy: str, refusal: Refused) -> Attempt:
    return Attempt(strategy=strategy, change=refusal.change, fate=f"refused: {refusal.detail}")
