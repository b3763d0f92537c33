"""An evaluation's outcome, to compare, and its trace, to reflect on."""

from typing import Annotated, Literal

from pydantic import Field

from evofleet.pipelines.records import Record, Since

SCORE = "score"  # the objective of a metric that returns one number


@Since(2)
class JudgeCheck(Record):
    """A logged reply's rating, and whether the judge passed the reply without seeing that."""

    liked: bool
    passed: bool


class Outcome(Record):
    """A candidate's score on one row, or whose fault it is that there is none."""

    score: float | None = None
    fault: Literal["provider", "scorer"] | None = None
    error: str = ""
    objectives: dict[str, float] = Field(default_factory=dict)  # what the score was made from
    refused: Annotated[bool, Since(2)] = False  # the provider rejects this request every time
    retry: Annotated[int, Since(2)] = 0  # which retry after an outage gave it
    copy_of: Annotated[str | None, Since(2)] = None  # as in the row's `Example`
    label: Annotated[str, Since(2)] = ""  # the row's class, where the answers are labels
    predicted: Annotated[str, Since(2)] = ""  # the class that the reply states, if any
    credit: Annotated[float | None, Since(2)] = None  # its score towards a set-level metric
    judge_check: Annotated[JudgeCheck | None, Since(2)] = None  # only a seed has any

    @property
    def own_score(self) -> float | None:
        """The metric's own score, before any weights on its other objectives."""
        return None if self.score is None else self.objectives.get(SCORE, self.score)

    def is_due(self, retry: int) -> bool:
        """Return whether it met an outage, so that this retry of its row may replace it."""
        return self.fault == "provider" and not self.refused and self.retry < retry


@Since(2)
class EpisodeTurn(Record):
    """One message of an episode, with any tool calls written into its text."""

    role: str
    text: str


class Trace(Record):
    """What a candidate produced on one row, and the metric's feedback on it."""

    output: str = ""
    feedback: str = ""
    info: str = ""  # the dict that an evaluator returned, in JSON
    episode: Annotated[tuple[EpisodeTurn, ...], Since(2)] = ()  # an agent's, turn by turn

    def full_feedback(self, outcome: Outcome) -> str:
        """Return the feedback for reflection, after the outcome's error if it has one."""
        return "\n".join(filter(None, (outcome.error, self.feedback)))
