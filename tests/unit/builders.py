"""Records for the tests of pure policies."""

import json

import pytest

from evofleet.pipelines.config.spec import (
    Ladder,
    Limits,
    Proposing,
    Scoring,
    Search,
    Spec,
    Stopping,
)
from evofleet.pipelines.data.candidates import Candidate, CandidateRecord
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.state.rungs import minibatch_rows
from evofleet.schedulers.limits.rung_sizes import size_rungs

GATES = ("sequential", "parent")
on_both_gates = pytest.mark.parametrize("gate", GATES)


def seeds_and_gates(count):
    """Return this many random seeds, each with a gate. The gates take turns."""
    return [(seed, GATES[seed % 2]) for seed in range(count)]


def spec(train=40, val=40, test=0, kind="builtin", limits=None, **options):
    options = {"strategies": ("reflection",)} | options
    groups = {
        group.__name__.lower(): group(
            **{k: options.pop(k) for k in [*options] if k in group.model_fields}
        )
        for group in (Search, Proposing, Ladder, Stopping)
    }
    assert not options
    return Spec(
        task_model=None,
        reflection_model=None,
        scoring=Scoring(kind=kind, name="exact"),
        sizes=size_rungs(train, val, test, groups["ladder"]),
        limits=Limits(**limits or {}),
        **groups,
    )


_FIRST_MINIBATCH = minibatch_rows(0, spec().sizes)


def entry(text, minibatch=None, **fields):
    candidate = Candidate.of(text)
    minibatch = minibatch or _FIRST_MINIBATCH
    return CandidateRecord(
        id=candidate.id, candidate=candidate, screen=minibatch, **{"island": 0} | fields
    )


def example(position, input, answer, **columns):
    return Example(
        id=f"train:{position}",
        input=input,
        answer=answer,
        row=json.dumps({"question": input, "answer": answer, **columns}),
        input_slot="question",
        answer_column="answer",
    )


def outcomes(scores):
    """By val row. None is the scorer's failure, "503" the provider's, and `...` is still open."""
    faults = {None: Outcome(fault="scorer"), "503": Outcome(fault="provider")}
    return {
        f"val:{position}": faults.get(score) or Outcome(score=score)
        for position, score in enumerate(scores)
        if score is not ...
    }
