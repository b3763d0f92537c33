"""What `report` and `verify` give back. These classes, and their JSON, are public."""

from typing import Literal

from evofleet.pipelines.records import Record
from evofleet.pipelines.reporting.schemas.result import Gain, Result, Score, Spend


class Edit(Record):
    """A stretch of a diff."""

    kind: Literal["kept", "added", "removed"]
    text: str


class Attempt(Record):
    output: str
    score: float | None
    feedback: str


class RowChange(Record):
    row: str
    input: str
    expected: str | None
    before: Attempt | None
    after: Attempt


class Rows(Record):
    count: int
    first: list[RowChange]  # up to 20, the worst change first


class Changes(Record):
    """Two candidates, row by row."""

    rows: int
    fixed: Rows
    broken: Rows
    failing: Rows  # short of the highest score, and not among the broken


class RoleSpend(Record):
    role: Literal["task", "reflection", "judge"]
    calls: int
    tokens: int
    cost: float | None


class Yield(Record):
    strategy: str
    proposals: int
    screened: int
    archived: int
    gain: float  # what its children added to the best score on val


class Health(Record):
    id: Literal["pruning", "cache", "hypervolume", "compression", "parallelism"]
    name: str
    figure: float | None  # None where the run gives none
    bar: float
    ok: bool | None
    detail: str


class Report(Record):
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


class Verified(Record):
    id: str
    text: str
    score: Score | None  # None where no row got a score


class Verification(Record):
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
