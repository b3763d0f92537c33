"""Builds the plan: all that can be decided and checked about a run before a process starts."""

import secrets
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from evofleet.client.build.code import Code, Loader
from evofleet.client.build.models import judge_model, model_of
from evofleet.client.build.previous_run import PreviousRun
from evofleet.client.build.problem import Problem, read_problem
from evofleet.client.build.seeds import check_can_induce, seed_entries
from evofleet.client.build.strategies import choose_strategies, judge_name
from evofleet.client.data.dataset import Dataset
from evofleet.client.options.settings import Settings
from evofleet.infra import user_code
from evofleet.infra.models.options import with_ceilings
from evofleet.pipelines.config.fingerprint import Identity
from evofleet.pipelines.config.spec import (
    Judging,
    Ladder,
    Limits,
    Proposing,
    Rules,
    Search,
    Sizes,
    Spec,
    Stopping,
)
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.messages import placeholders
from evofleet.pipelines.errors import BadInput, BadOption
from evofleet.pipelines.state.log_entries import Started
from evofleet.pipelines.state.rungs import with_must_pass
from evofleet.pipelines.text import clip, count
from evofleet.schedulers.limits.rung_sizes import (
    child_evals,
    default_evals,
    least_evals,
    size_rungs,
)
from evofleet.schedulers.proposal import temperature_stage

_MOST_MUST_PASS = 500


@dataclass(frozen=True)
class Plan:
    """Everything that is needed to create a run in Redis."""

    name: str
    started: Started
    identity: Identity
    seeds: list[CandidateRecord]
    rows: list[Example]
    code: Code
    redis: str | None = field(repr=False)
    given: frozenset[str]  # the options that the user set; a resumed run keeps its own of others

    @property
    def spec(self) -> Spec:
        return self.started.spec


def plan_run(
    options: Mapping[str, object],
    load: Loader = user_code.load,
    previous: PreviousRun | None = None,
) -> Plan:
    """Return the plan for these options. `previous` is the run that `from_run` names."""
    return plan_search(read_problem(options, load, previous))


def plan_search(problem: Problem) -> Plan:
    """Add the strategies, rungs, limits and rules of a search to a problem."""
    settings, code, data = problem.settings, problem.code, problem.data
    if not settings.prompt:
        check_can_induce(settings, data)
    strategies, plugins = choose_strategies(settings, data, code)
    judge, ladder = judge_name(settings, code), settings.group(Ladder)
    sizes, must_pass = _sizes(data, ladder), data.must_pass_rows()
    if len(must_pass) > _MOST_MUST_PASS:
        raise BadInput(
            f"{len(must_pass):,} rows have must_pass set. Every child is scored on all of them, "
            f"so at most {_MOST_MUST_PASS} may"
        )
    spec = problem.spec(
        reflection_model=model_of(settings, "reflection", code),
        judge_model=judge_model(settings, judge, code),
        sizes=sizes,
        plugins=plugins,
        must_pass=must_pass,
        limits=_limits(problem, sizes, len(must_pass)),
        search=settings.group(Search),
        proposing=settings.group(Proposing, strategies=strategies),
        ladder=ladder,
        stopping=settings.group(Stopping),
        judging=settings.group(Judging, judge=judge),
        rules=_rules(settings, [seed.text for seed in problem.seeds], code),
    )
    notes, hard = (*problem.notes, *code.notes, *_decided(settings, spec)), data.hard_rows()
    repeats = data.repeats({split: split for split in data.splits})
    warnings = (*problem.warnings, *data.overlaps(), *repeats, *_of_must_pass_in_test(data))
    started = Started(spec=spec, notes=notes, warnings=warnings, hard=hard)
    entries = [
        each.model_copy(update={"screen": with_must_pass(each.minibatch, spec)})
        for each in seed_entries(problem.seeds, settings.islands, sizes, hard)
    ]
    return plan_of(problem, settings.name or fresh_name("run"), started, entries, data.examples())


def plan_of(
    problem: Problem, name: str, started: Started, seeds: list[CandidateRecord], rows: list[Example]
) -> Plan:
    """Take the run's fingerprint, and return its plan."""
    identity = Identity.of(started.spec, seeds, rows, problem.fingerprint, problem.given_ids)
    started = started.model_copy(update={"spec": with_ceilings(started.spec)})
    return Plan(name, started, identity, seeds, rows, problem.code, problem.redis, problem.given)


def fresh_name(stem: str) -> str:
    return f"{stem}-{time.strftime('%m%d-%H%M')}-{secrets.token_hex(3)}"


def _decided(settings: Settings, spec: Spec) -> Iterator[str]:
    """Yield a note for each thing that was decided for the user."""
    if not settings.prompt:
        source = "the objective" if settings.evaluators else "train"
        yield f"No prompt was given, so one is written from {source}. The gain is over having none."
    if settings.reflection_model is None and spec.proposing.strategies == ("examples",):
        yield "There is no reflection model, so only few-shot examples are tried."
    if "gate" not in settings.model_fields_set and settings.fixed_ladder_options:
        option, gate = settings.fixed_ladder_options[0], settings.gate
        yield f'The option {option} belongs to the fixed ladder, so gate is set to "{gate}".'
    if rows := len(spec.must_pass):
        yield f"Every minibatch also holds the {count(rows, 'must-pass row')}."
    if spec.limits.max_evals != settings.max_evals:
        why = (
            "max_cost may not see an evaluator's cost"
            if settings.max_cost
            else "No budget was given"
        )
        yield f"{why}, so max_evals is {spec.limits.max_evals:,}."


def _of_must_pass_in_test(data: Dataset) -> Iterator[str]:
    if rows := sum(row.must_pass for row in data.splits["test"]):
        yield (
            f"must_pass is set on {count(rows, 'test row')}, which a search never looks at. The "
            "verdict counts only those of train and val. `evofleet verify` checks these too."
        )


def _sizes(data: Dataset, ladder: Ladder) -> Sizes:
    train, val, test = map(len, data.splits.values())
    sizes = size_rungs(train, val, test, ladder)
    if len(ladder.rung_tolerances) not in (0, len(sizes.rungs)):
        rungs = f"{count(len(sizes.rungs), 'val rung')}, of {', '.join(map(str, sizes.rungs))} rows"
        raise BadOption("rung_tolerances", f"needs one for each rung, and the run has {rungs}")
    return sizes


def _limits(problem: Problem, sizes: Sizes, must_pass: int) -> Limits:
    """Check that the budget covers a minimal run, and set a budget if none was given."""
    settings, seeds, samples = problem.settings, problem.seeds, problem.evaluating.samples
    probes = settings.staged or any(seed.temperature is not None for seed in seeds)
    least = least_evals(sizes, len(seeds)) + (len(seeds) + 1) * must_pass + probes
    if settings.staged:
        least = temperature_stage.least_evals(least, sizes)
    if settings.compress_every:
        least += (1 + settings.staged) * child_evals(sizes)
    least *= samples
    if settings.max_evals and settings.max_evals < least:
        child = (
            "one child in each stage" if settings.staged or settings.compress_every else "one child"
        )
        raise BadOption(
            "max_evals",
            f"{settings.max_evals:,} cannot pay for the seed and {child}, which take {least:,} "
            f"with {sizes.val:,} val and {sizes.test:,} test rows",
        )
    # An evaluator's own calls may cost nothing that max_cost can see.
    max_cost = None if settings.evaluators else settings.max_cost
    if any((settings.max_evals, max_cost, settings.max_seconds, settings.max_rounds)):
        return settings.group(Limits)
    return settings.group(Limits, max_evals=samples * default_evals(sizes, len(seeds)))


def _rules(settings: Settings, prompts: list[str], code: Code) -> Rules:
    """Check the rules against the seeds, and fill in the defaults that depend on the seeds."""
    for passage in settings.protect:
        if not any(passage in prompt for prompt in prompts):
            raise BadOption("protect", f"{clip(passage, 80)!r} is not in the prompt")
    longest, max_length = max(map(len, prompts)), settings.max_length
    if "max_length" not in settings.model_fields_set:
        max_length = max(max_length, 2 * longest)
    elif longest > max_length:
        raise BadOption("max_length", f"the prompt itself has {longest:,} characters")
    validators = [code.add_function("validators", given, "text") for given in settings.validators]
    keeps = settings.keep_placeholders
    if settings.evaluators and "keep_placeholders" not in settings.model_fields_set:
        keeps = any(map(placeholders, prompts))  # or a child's f-string would have to stay
    changes = {"max_length": max_length, "validators": validators, "keep_placeholders": keeps}
    return settings.group(Rules, **changes)
