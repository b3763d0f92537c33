"""What a resumed run keeps of how it began, so that its old and new scores can be compared."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from evofleet.client.build.plan import Plan
from evofleet.infra.store import reads
from evofleet.infra.store.protocols import Head, StoredRun
from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.examples import Example, Split, first_rows, split_of
from evofleet.pipelines.data.messages import images_in
from evofleet.pipelines.text import fold

# The parts of a fingerprint that follow from the data, unless one of these options is given.
_DERIVED = {
    "the metric": {"metric", "rubric", "json_schema", "scoring_fn"},
    "the context columns": {"context_columns"},
    **{f"the {split} rows": set[str]() for split in get_args(Split)},
}
_UNRENDERED = (
    "But this run began without templates, and goes on sending the prompt as it did. "
    "Use another name to have it sent as production sends it."
)
_UNBOUND = "But this run began without must-pass rows, so they do not bind. Use another name."
_KEPT = "The run keeps the split, the columns and the metric that it began with."


async def as_it_began(run: StoredRun, known: Head, asked: Plan) -> tuple[Plan, list[str]]:
    """Return the plan to resume with, and the parts of its fingerprint that still differ.

    A newer release may split or read the same files in another way. The stored rows then stand.
    """
    plan = asked if "gate" in asked.given else _with_its_own_gate(known.spec, asked)
    changes = known.identity.changes(plan.identity)
    if _leaves_fixed_ladder(known.spec, plan):  # whose fingerprint has no part for the gate
        changes.append("the gate")
    is_older = "the template" not in known.identity.parts  # as the first release's runs are
    if is_older and changes and all(_is_derived(part, known.spec, plan) for part in changes):
        stored = await _rows_of(run, known.spec)
        if _is_same_data(stored, plan):
            plan, changes = _on_stored_rows(known.spec, stored, plan), []
    if asked.spec.must_pass and not known.spec.must_pass:
        plan = _with(plan, {}, _UNBOUND)
    if is_older and any(s.candidate.template for s in plan.seeds):
        plan = _with(plan, {}, _UNRENDERED)
    return _with(plan, _how_it_scores(known.spec, plan.spec)), changes


def _how_it_scores(known: Spec, asked: Spec) -> dict[str, object]:
    """Return the fields of the stored spec that its rows' ids and its scores depend on."""
    scoring = known.scoring.model_dump(include={"class_shares", "grading"})
    kept = {name: getattr(known, name) for name in ("classes", "must_pass")}
    return kept | {"scoring": asked.scoring.model_copy(update=scoring)}


def _is_derived(part: str, known: Spec, plan: Plan) -> bool:
    if part not in _DERIVED or _DERIVED[part] & plan.given:
        return False
    scoring = known.scoring
    may_be_picked = scoring.bounded and not (scoring.rubric or scoring.json_schema)
    return part != "the metric" or (may_be_picked and plan.spec.scoring.traits.built_in)


async def _rows_of(run: StoredRun, spec: Spec) -> list[Example]:
    sizes = ((split, getattr(spec.sizes, split)) for split in get_args(Split))
    return await reads.examples(run, [row for each in sizes for row in first_rows(*each)])


def _is_same_data(stored: list[Example], plan: Plan) -> bool:
    """Return whether the plan was read from the stored rows, with no other column chosen."""

    def cells(rows: Iterable[Example]) -> Counter[tuple[object, ...]]:
        sides = {"val": "val" if "val" in plan.given else "train"}
        return Counter((sides.get(side := split_of(r.id), side), r.row, _images(r)) for r in rows)

    chosen = (("input_column", "input_slot"), ("answer_column", "answer_column"))
    return cells(stored) == cells(plan.rows) and all(
        len({fold(getattr(rows[0], field) or "") for rows in (stored, plan.rows)}) == 1
        for option, field in chosen
        if option in plan.given
    )


def _images(row: Example) -> tuple[str, ...]:
    """Return what a row's cells lack of its chat. The chat itself may have gained its options."""
    return tuple(images_in(json.loads(row.chat or "[]")))


def _on_stored_rows(known: Spec, stored: list[Example], plan: Plan) -> Plan:
    tagged = set(plan.started.hard)
    hard = {row.row for row in plan.rows if row.id in tagged}
    ids = tuple(row.id for row in stored if row.row in hard and split_of(row.id) == "train")
    started = plan.started.model_copy(update={"hard": ids, "notes": (_KEPT,), "warnings": ()})
    kept = {name: getattr(known, name) for name in ("sizes", "context", "input_slot")}
    if known.scoring.traits.built_in:
        kept["scoring"] = known.scoring
    return _with(replace(plan, started=started), kept)


def _leaves_fixed_ladder(known: Spec, plan: Plan) -> bool:
    return plan.spec.ladder.is_sequential and not known.ladder.is_sequential


def _with_its_own_gate(known: Spec, plan: Plan) -> Plan:
    """Keep a run that began on a fixed ladder on it, since its candidates stand on those rungs."""
    if not _leaves_fixed_ladder(known, plan):
        return plan
    ladder = plan.spec.ladder.model_copy(update={"gate": known.ladder.gate})
    note = f'The run began with gate set to "{ladder.gate}", and keeps that.'
    return _with(plan, {"ladder": ladder, "sizes": known.sizes}, note)


def _with(plan: Plan, fields: dict[str, object], *notes: str) -> Plan:
    changes = {"spec": plan.spec.model_copy(update=fields), "notes": (*plan.started.notes, *notes)}
    return replace(plan, started=plan.started.model_copy(update=changes))
