"""The values that describe one paid call, from its reservation to its settlement."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple
from uuid import uuid4

from evofleet.infra.store.codec import pack
from evofleet.pipelines.data.messages import message
from evofleet.pipelines.records import Record, Since, digest
from evofleet.pipelines.reporting.schemas.fleet import ModelLimit

# A turn is a model call in an episode. A trial is the first call of a model that is a function.
Kind = Literal["eval", "reflection", "judgement", "turn", "trial"]
Signal = tuple[Literal["answered", "throttled", ""], float]  # for the limiter, with its seconds
NO_SIGNAL: Signal = ("", 0)


class Reply(Record):
    """A model's answer, as the cache holds it."""

    text: str
    cut_off: bool = False
    tokens: int = 0
    cost: float | None = None  # without the provider's prompt cache, so that candidates compare
    truncated_at: Annotated[int, Since(2)] = 0  # tokens, where the server read only that many
    refusal: Annotated[str, Since(2)] = ""  # what the model said in place of an answer
    calling: Annotated[str, Since(2)] = ""  # its whole message in JSON, where that calls tools
    written: Annotated[int, Since(2)] = 0  # the output among `tokens`, kept only for a turn
    native: Annotated[str, Since(2)] = ""  # the response to a `Request.native`
    saving: Annotated[float, Since(2)] = 0  # the part of `cost` that was not paid; never cached

    @property
    def message(self) -> dict[str, Any]:
        """The reply as the assistant's message in a chat."""
        return json.loads(self.calling) if self.calling else message("assistant", self.text)

    @property
    def is_empty(self) -> bool:
        return not (self.text.strip() or self.calling or self.cut_off)


@dataclass(frozen=True)
class Lane:
    """A lane is the limiter's bucket for one model at one endpoint."""

    model: str
    endpoint: str  # empty for the provider's own

    @cached_property
    def id(self) -> str:
        return lane_id(self.model, self.endpoint)

    @cached_property
    def model_id(self) -> str:
        return lane_id(self.model, None)

    @cached_property
    def title(self) -> bytes:
        return pack(ModelLimit(model=self.model, endpoint=self.endpoint))


def lane_id(model: str, endpoint: str | None) -> str:
    """Return the stored id of a lane, or with no endpoint that of the model at any endpoint."""
    return digest(model, endpoint and endpoint.rstrip("/"))[:16]


@dataclass(frozen=True, eq=False)
class Call:
    """A call is one attempt at a model's reply, or one run of the user's evaluator."""

    kind: Kind
    cache_key: str = ""
    ceiling: float = 0  # the most that it can cost, where the run has a cost limit
    lane: Lane | None = None  # None for the user's evaluator
    tokens: int = 0  # to expect
    id: str = field(default_factory=lambda: uuid4().hex)


class Allowance(NamedTuple):
    """An allowance is how far one job's calls may take the run's totals. None is no limit."""

    open_calls: int | None
    evals: int | None
    nanos: int | None
    priority: int  # the run's weight among those that wait for a lane


class Reservation(NamedTuple):
    """A reservation is the store's answer to a call that asks to be sent."""

    answer: Literal["granted", "busy", "stale", "cached", "in flight", "max_evals", "max_cost"]
    epoch: int = -1  # granted: the limiter's sample that the call belongs to
    room: int = 1  # how many more calls it is worth asking for now
    retry_after: float = 0  # the seconds after which a call that waits should ask again
    next_run: str = ""  # busy: any other run whose turn it is


class Settlement(NamedTuple):
    """A settlement is how a call ended.

    Of the calls that failed, a refused one cost nothing, a billed one says what it cost, and a lost
    one may have cost its whole reservation.
    """

    ending: Literal["answered", "refused", "billed", "lost"]
    tokens: int = 0
    nanos: int | None = 0  # None where the cost is unknown; a call with a ceiling then pays that
    saving: int = 0  # in nanos, through the provider's prompt cache
    millis: int = 0
    reply: Reply | None = None  # to cache
    signal: Signal = NO_SIGNAL
    rated_tokens: int = 0  # what the call counts for against a limit on tokens a minute
