"""The page that puts the seed's reply beside a candidate's, row by row."""

from typing import get_args

from evofleet.client.report import find_candidate
from evofleet.client.shown_rows import shown_rows
from evofleet.dashboard.readers import Followed
from evofleet.dashboard.rendering import Page, Pager, render
from evofleet.pipelines.data.examples import Split
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.reporting.classes import classes_of, states_classes
from evofleet.pipelines.reporting.row_groups import (
    deciding_split,
    grouped,
    must_pass_rows,
    sent_to_both,
    shared_rows,
)

_ROWS = 25  # on one page


async def rows_page(followed: Followed, id: str, query: dict[str, str]) -> Page:
    """Return the rows that pass the query's `split`, `show`, `label` and `predicted`."""
    run, state = followed.reader.view.run, followed.reader.view.state
    candidate, seed = find_candidate(state.population, id), state.baseline
    if seed is None:
        raise BadInput("Rows can be compared once the seed is fully evaluated.")
    splits = {each: shared_rows(seed, candidate, each) for each in get_args(Split)}
    split: Split = next(
        (s for s in splits if s == query.get("split")), deciding_split(seed, candidate)
    )
    outcomes, rows = candidate.outcomes, splits[split]
    has_classes = states_classes(state.spec, rows, seed, candidate)
    classes = classes_of(candidate, rows) if has_classes else None
    labels = sorted({outcomes[row].label for row in rows} - {""})
    if label := query.get("label"):
        rows = [row for row in rows if outcomes[row].label == label]
    if "predicted" in query:
        rows = [row for row in rows if outcomes[row].predicted == query["predicted"]]
    groups = {"all": rows} | grouped(state, seed, candidate, rows)
    if candidate is seed:
        del groups["fixed"], groups["broken"]
    if must_pass := must_pass_rows(state, seed, candidate):
        groups["must_pass"] = must_pass
    sent = sent_to_both(seed, candidate, split)
    if unanswered := [row for row in sent if row in seed.unanswered or row in candidate.unanswered]:
        groups["unanswered"] = unanswered
    show = query["show"] if query.get("show") in groups else "all"
    pager = Pager.of(query | {"split": split}, _ROWS, len(groups[show]))
    sides = {"The seed": seed}
    if candidate is not seed:
        sides["The best" if candidate is state.best else "This candidate"] = candidate
    html = render(
        "rows",
        run=run.name,
        id=candidate.id,
        splits={name: len(own) for name, own in splits.items() if own},
        groups={name: len(own) for name, own in groups.items()},
        show=show,
        labels=labels,
        classes=classes,
        sides=list(sides),
        rows=await shown_rows(run, list(sides.values()), groups[show][pager.part]),
        pager=pager,
    )
    return Page(f"Rows of {candidate.id[:8]} · {run.name}", html)
