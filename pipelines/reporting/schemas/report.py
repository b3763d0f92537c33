"""The records that `report` and `verify` return. The classes and their JSON are public."""

from typing import Literal

from pydantic import Field

from evofleet.pipelines.records import Record
from evofleet.pipelines.reporting.schemas.result import Gain, Result, Score, Spend

MOST_REPEATS = 1000  # in one verification


class Edit(Record):
    """One stretch of text in a diff."""

    kind: Literal["kept", "added", "removed"]
    text: str


class Attempt(Record):
    """One candidate's output on one row, with its score and feedback."""

    output: str
    score: float | None
    feedback: str


class RowChange(Record):
    """One row, with the baseline's attempt and the candidate's."""

    row: str
    input: str
    expected: str | None
    before: Attempt | None
    after: Attempt
    where: str = ""  # its file and line, where it came from a file


class Rows(Record):
    """Rows counts a group of rows, and lists the first of them."""

    count: int
    first: list[RowChange]  # up to 20, the worst change first


class Changes(Record):
    """Changes compares two candidates row by row: what was fixed, broken or still fails."""

    rows: int
    fixed: Rows
    broken: Rows
    failing: Rows  # short of the highest score, and not among the broken


class RoleSpend(Record):
    """What the task, reflection or judge model used. `cost` is in dollars."""

    role: Literal["task", "reflection", "judge"]
    calls: int
    tokens: int
    cost: float | None


class Yield(Record):
    """How far one strategy's children got, and what they gained."""

    strategy: str
    proposals: int
    screened: int  # children that passed the train minibatch
    archived: int
    gain: float  # what its children added to the best score on val


class Health(Record):
    """One check of a run's efficiency: a `figure` against its threshold, `bar`."""

    id: Literal["pruning", "cache", "hypervolume", "compression", "parallelism"]
    name: str
    figure: float | None  # None where the run gives none
    bar: float
    ok: bool | None
    detail: str


class Step(Record):
    """One candidate on the way from a seed to the best, and what it changed in its parent."""

    id: str
    strategy: str
    change: str  # the reflection model's own summary, where it gave one


class Report(Record):
    """An explanation of a result: what changed in the prompt, on which rows, at what cost."""

    result: Result
    models: dict[str, str]  # by role
    diff: list[Edit]
    changes: Changes  # on the rows that the gain is on
    spend: list[RoleSpend]
    seconds_to_target: float | None
    seconds_to_best: float
    gain_per_second: float | None  # on val, up to the best
    yields: list[Yield]
    health: list[Health]
    steps: list[Step] = Field(default_factory=list)  # oldest first
    refusals: dict[str, int] = Field(default_factory=dict)  # the commonest reasons, with counts
    must_pass_failures: list[RowChange] = Field(default_factory=list)  # those of the best


class Verified(Record):
    """One prompt with the score that `verify` gave it."""

    id: str
    text: str
    score: Score | None  # None where no row got a score


class ModelCheck(Record):
    """How the candidate did with one task model, and what that model's replies cost and took."""

    model: str
    score: Score | None = None
    gain: Gain | None = None
    cost_per_1000: float | None = None  # dollars for 1,000 calls; None where the price is unknown
    latency: float | None = None  # the median call, in seconds
    passed: bool
    failures: list[str]


class Verification(Record):
    """What `verify` found: a candidate's score, its gain over any baseline, and if it passed.

    With several task models, `spend` and `warnings` cover them all, and the other figures are
    those of `model`.
    """

    metric: str
    model: str | None
    data: str
    repeats: int
    coverage: float  # the share of the rows that the candidate has a score on
    candidate: Verified
    baseline: Verified | None
    gain: Gain | None
    changes: Changes
    spend: Spend
    passed: bool
    failures: list[str]  # why it did not pass
    warnings: list[str]
    models: list[ModelCheck] = Field(default_factory=list)  # in the order given
    cheapest: str | None = None  # of several models, the cheapest that met the thresholds
