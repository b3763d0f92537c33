"""The fingerprint of what a run's stored scores depend on, which a resume may not change."""

from collections.abc import Sequence
from typing import Self, get_args

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.examples import Example, Split, split_of
from evofleet.pipelines.records import Record, digest


def fingerprint_of(row: Example) -> str:
    """Return a hash of a row's content, which is the same in every run."""
    return digest(row.row, row.chat or row.input, row.answer)


class Identity(Record):
    """A run's fingerprint. It has a hash for each part, so that an error can name what differs."""

    parts: dict[str, str]  # a hash for each, by the name that a user knows it under

    @classmethod
    def of(
        cls,
        spec: Spec,
        seeds: Sequence[CandidateRecord],
        rows: Sequence[Example],
        code: str,
        ids: Sequence[str] = (),
    ) -> Self:
        """Return the fingerprint of a run. `code` is a hash of the user's scoring functions.

        `ids` are those of the seeds as text, which do not depend on how a release reads them.
        """
        model, search, scoring = spec.task_model, spec.search, spec.scoring
        has_lm = scoring.is_evaluator and model is not None
        judge = spec.judge_model if scoring.traits.uses_judge or has_lm else None
        kind = scoring.kind + scoring.rollout  # joined, so that stored hashes still match
        parts: dict[str, object] = {
            "the prompt": [*ids] or [seed.id for seed in seeds],
            "the template": sorted({seed.candidate.syntax or "plain" for seed in seeds}),
            "the task model": model and model.name,
            "the task model's parameters": model and model.params,
            "the metric": (kind, scoring.title, scoring.rubric + scoring.json_schema, code),
            "samples": spec.evaluating.samples,
            "the context columns": spec.context,
            "the rubric's judge": judge and (judge.name, judge.params),
            "random_seed": search.random_seed,
            "islands": search.islands,
            "parents": search.parents,
            "mutations": search.mutations,
            "the ladder": (spec.ladder.ladder, spec.ladder.screen, spec.ladder.rungs),
        }
        if spec.ladder.is_sequential:  # only then, so that stored hashes still match
            parts["the gate"] = spec.ladder.gate
        if spec.agent.optimize_tools:
            parts["the prompt"] = parts["the prompt"], "with descriptions"
        if spec.agent.tool_functions or has_lm:
            parts["max_turns"] = spec.agent.max_turns
        for split in get_args(Split):
            # Sorted, so that another random seed is not also reported as other data.
            parts[f"the {split} rows"] = sorted(
                fingerprint_of(row) for row in rows if split_of(row.id) == split
            )
        return cls(parts={name: digest(value) for name, value in parts.items()})

    def changes(self, other: "Identity") -> list[str]:
        """Return the names of the parts that differ in `other`."""
        return [name for name, value in self.parts.items() if other.parts.get(name) != value]
