"""The rollout protocol: run one candidate on one row, and say what happened."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from evofleet.infra.models.gateway import Answer
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.outcomes import EpisodeTurn
from evofleet.pipelines.errors import NoScore
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.workers.context import TaskContext


@dataclass(frozen=True)
class Returned:
    """What a metric or an evaluator returned. It is not checked yet, and may even be None."""

    value: object


Grade = Returned | Unusable | NoScore


async def grade_of(grading: Awaitable[object]) -> Grade:
    """Await a metric or an evaluator, and return its value or the reason that it has none."""
    try:
        return Returned(await grading)
    except (Unusable, NoScore) as failure:
        return failure


@dataclass(frozen=True, kw_only=True)
class Episode:
    """What one rollout of a candidate on a row produced."""

    seconds: float | None  # None where all of it came from the cache
    output: str = ""
    calls: tuple[Answer, ...] = ()  # its model calls, in order, which give its spend
    printed: str = ""  # by the user's code
    grade: Grade | None = None  # an evaluator's own; with None, the run's metric grades `output`
    turns: tuple[EpisodeTurn, ...] = ()  # its transcript, where one reply is not all that happened
    remark: str = ""  # what reflection should know beside the metric's feedback

    @property
    def spend(self) -> dict[str, float]:
        """The calls' tokens, and their dollars if every call has a price, as objectives."""
        if not self.calls:
            return {}
        replies = [call.reply for call in self.calls]
        spend = {"tokens": float(sum(reply.tokens for reply in replies))}
        costs = [reply.cost for reply in replies if reply.cost is not None]
        return spend | {"cost": sum(costs)} if len(costs) == len(replies) else spend

    @property
    def cut_off(self) -> bool:
        """Whether any reply ended at its token limit."""
        return any(call.reply.cut_off for call in self.calls)


class Rollout(Protocol):
    """A way to run a candidate. One instance serves all the rows of a shard, concurrently."""

    async def run(self, example: Example, sample: int) -> Episode:
        """Run the candidate on the row once. `sample` counts the row's repeats from 0.

        Send model calls through `TaskContext.send`, which applies the cache, the rate limits, the
        retries and the budget. Let its `CallFailed`, `OverBudget` and `LeaseLost` pass: an episode
        that a provider or the budget cut short is never a score.
        """


RolloutKind = Callable[[TaskContext, Candidate], Rollout]
