"""Derives the seeds, options and rows that a new run or `verify` takes from a previous run."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evofleet.client.data.columns import Columns
from evofleet.client.data.dataset import Dataset
from evofleet.client.options.settings import Seed
from evofleet.pipelines.config.option_groups import EVALUATORS
from evofleet.pipelines.config.spec import PYTHON, Model, Spec
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import OBJECT, VALUE, Example, Split
from evofleet.pipelines.data.templates import Template
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.reporting.schemas.result import Result
from evofleet.pipelines.scoring.objectives import WeightedSum
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.text import fold
from evofleet.workers.user_code.allowlist import GENERATION_PARAMS

_INHERITED = 8  # candidates; each is scored on all of val
_SCORERS = {"metric", "rubric", "json_schema", *EVALUATORS}
_UNCHOSEN = Columns(None, None, needs_input=True, needs_answer=False)


@dataclass(frozen=True)
class PreviousRun:
    """A run that was read from Redis, so that another can start from it or verify it."""

    state: RunState
    result: Result
    split: Split  # test if the run has it, since that selected nothing; otherwise val
    rows: list[Example]
    imported: bool
    searched: list[Example]  # its train and val, whose rows keep their sides in a new run

    @cached_property
    def seen(self) -> frozenset[str]:
        """The inputs of its train and val, folded."""
        return frozenset(fold(row.input) for row in self.searched) - {""}

    def frontier(self) -> list[Candidate]:
        """Return its best candidates, with the very best first."""
        ids = dict.fromkeys(prompt.id for prompt in (self.result.best, *self.result.frontier))
        found = [self.state.population.by_id[id].content for id in ids]
        return [candidate for candidate in found if candidate.text][:_INHERITED]

    def seed_of(self, candidate: Candidate) -> Seed:
        """Return a candidate in the form that the option `prompt` takes."""
        if self.state.spec.components:
            return Seed(components=candidate.components, template=candidate.template or Template())
        # A run's seed may be the empty text, which no user may give.
        return Seed(text=candidate.text or "-", template=candidate.template or Template())

    def data(self) -> dict[str, Any]:
        """Return the options that read its own rows again."""
        first = self.rows[0]
        if OBJECT in first.columns:
            raise BadOption(
                "data", "is required, as the run's examples were objects, and not stored"
            )
        columns = {"input_column": first.input_slot, "answer_column": first.answer_column}
        return {"train": list(map(_as_given, self.rows))} | (
            columns if self.state.spec.prompted_model else {}
        )

    def restored(self, rows: list[Example]) -> Iterator[Example]:
        """Yield its own rows, read again, with what only the user's whole file showed.

        That is each one's place, that it is of a rated log, and how its answer is to be read.
        """
        stored = defaultdict[str, list[Example]](list)
        for row in self.rows:
            stored[row.row].append(row)
        for row in rows:
            own = stored[row.row].pop() if stored[row.row] else row
            kept = ["where", *(("logged", "answer", "answer_column") if own.logged else ())]
            if self.state.spec.scoring.grading > 1 and own.answer_column == row.answer_column:
                kept += ["answer", "aliases", "choices", "input", "chat"]
            yield row.model_copy(update={name: getattr(own, name) for name in kept})

    def options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the options that score as it did, except those that `given` replaces."""
        spec, first = self.state.spec, self.rows[0]
        own = _beside(dict(_scoring(spec)), given.keys() & _SCORERS)
        if spec.task_model and spec.scoring.is_evaluator and any(map(own.get, EVALUATORS)):
            own |= _model("task", spec.task_model, given) | {"max_turns": spec.agent.max_turns}
            own |= _model("judge", spec.judge_model, given) if spec.judge_model else {}
        if spec.prompted_model and not given.keys() & set(EVALUATORS):
            own |= _model("task", spec.prompted_model, given) | {"context_columns": spec.context}
            own |= dict(spec.agent)
            if "tools" in given:
                own["task_params"] = {k: v for k, v in own["task_params"].items() if k != "tools"}
            for role, name in (("input", first.input_slot), ("answer", first.answer_column)):
                found = [fold(each) for each in _UNCHOSEN.find(role, first.columns)]
                own[f"{role}_column"] = None if found == [fold(name or "")] else name
        if spec.judge_model and "rubric" in own:
            own |= _model("judge", spec.judge_model, given)
        own = {name: value for name, value in own.items() if value and name not in given}
        for name, value in own.items():
            for each in value if name == "tool_functions" else [value]:
                _check_safe(name, each, self.imported)
        return own


def placed(candidate: Candidate, data: Dataset) -> Candidate:
    """Return the candidate with its few-shot examples under their ids in the new train set.

    An example that is in the new val or test set is dropped, and so is one whose reply a user has
    since rejected.
    """
    ids = {fold(row.input): f"train:{place}" for place, row in enumerate(data.splits["train"])}
    held_out = {fold(row.input) for split in ("val", "test") for row in data.splits[split]}
    rejected = {
        (fold(row.input), fold(row.logged.reply))
        for row in data
        if row.logged
        and row.logged.liked is False
        and fold(row.answer or "") != fold(row.logged.reply)
    }
    return candidate.with_examples(
        [
            example.model_copy(update={"id": ids.get(input, "earlier:0")})
            for example in candidate.examples
            if (input := fold(example.input)) not in held_out
            and (input, fold(example.answer or "")) not in rejected
        ]
    )


def _beside(own: dict[str, Any], scorers: set[str]) -> dict[str, Any]:
    """Return the options that still apply beside the given scorers. Above all, isolation does."""
    if all(own.get(name) for name in scorers):  # given again, or replaced by their like
        return own | ({"json_schema": None} if "metric" in scorers else {})
    in_python = scorers & set(EVALUATORS) - {"command"}
    return {name: own[name] for name in ("isolate", "memory_mb") if in_python and own["isolate"]}


def _scoring(spec: Spec) -> Iterator[tuple[str, object]]:
    """Yield the options that reproduce a spec's scoring."""
    scoring = spec.scoring
    if option := scoring.traits.name_option:
        yield option, scoring.set_metric or scoring.name
    yield from (
        ("rubric", scoring.rubric),
        ("command", scoring.command),
        ("program", scoring.program),
    )
    yield "json_schema", scoring.json_schema and json.loads(scoring.json_schema)
    yield "scoring_fn", not scoring.is_plain and (scoring.function or WeightedSum(scoring.weights))
    yield "metric_timeout", scoring.timeout
    yield from spec.evaluating.model_dump(exclude={"samples"}).items()


def _model(role: str, model: Model, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return a model's options. A replacement keeps the parameters, not the endpoint or price."""
    own: dict[str, Any] = {f"{role}_params": model.params}
    if f"{role}_model" not in given:
        price = model.price and (model.price.input, model.price.output)
        own |= {f"{role}_model": model.name, f"{role}_price": price}
        own[f"{role}_api_base"] = None if "api_base" in given else model.api_base
    return own


def _check_safe(option: str, value: Any, imported: bool) -> None:
    """Refuse an inherited option that is unsafe or cannot be imported.

    A file from someone else must not choose what code runs here, or where a key goes.
    """
    named = value if isinstance(value, str) and option != "rubric" else ""
    is_code = named.startswith(PYTHON) if option.endswith("_model") else ":" in named
    unusual = option.endswith("_params") and value.keys() - GENERATION_PARAMS
    unusual = unusual or (option.endswith("_model") and not named.startswith("openai/"))
    if imported and (is_code or unusual or option == "command" or "://" in named):
        had = shlex.join(value) if option == "command" else value
        raise BadOption(option, f"must be given again, as the run was imported. It had {had}")
    if is_code and not option.endswith("_api_base") and ("__main__:" in named or "<" in named):
        raise BadOption(option, f"must be given again, as {named} cannot be imported")


def _as_given(example: Example) -> object:
    columns = example.columns
    if example.chat:
        name = next(name for name, value in columns.items() if value == example.input)
        columns[name] = json.loads(example.chat)
    return columns.get(VALUE, columns)
