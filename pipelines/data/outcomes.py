"""What one evaluation leaves behind: an outcome to compare, and a trace to reflect on."""

from typing import Literal

from pydantic import Field

from evofleet.pipelines.records import Record


class Outcome(Record):
    """A candidate's result on one row: a score, or whose fault it is that there is none."""

    score: float | None = None
    fault: Literal["provider", "scorer"] | None = None
    error: str = ""
    objectives: dict[str, float] = Field(default_factory=dict)  # what the score was made from


class Trace(Record):
    """What a candidate produced on one row, and what the metric said of it."""

    output: str = ""
    feedback: str = ""
    info: str = ""  # the dict that an evaluator returned, in JSON

    def told(self, outcome: Outcome) -> str:
        """Return the feedback for reflection, after the outcome's error if it has one."""
        return "\n".join(filter(None, (outcome.error, self.feedback)))
