"""A reader's copy of a run, kept up to date from its log."""

from evofleet.infra.store.codec import unpack_fact
from evofleet.infra.store.connection import RunStore
from evofleet.infra.store.money import dollars
from evofleet.pipelines.errors import BadInput, RunFailed
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.spend import Books

_PAGE = 2000
_START = b"0-0"


class Replaced(RunFailed):
    """The name now stands for another run, which this reader must leave alone."""


class RunView:
    def __init__(self, run: RunStore) -> None:
        self.run = run
        self.ledger, self.books = Ledger(), Books()
        self.position = _START
        # Seconds since the last sign of life from a scheduler, and from a worker.
        self.unscheduled = self.unworked = 0.0
        self._birth: bytes | None = None

    async def refresh(self) -> None:
        """Afterwards the ledger and the books describe the same instant."""
        while True:
            page = await self.run.call("read", self.position, _PAGE)
            if page is None:
                raise BadInput(f"there is no run named {self.run.name!r}")
            birth, entries, counters = page
            if self._birth not in (None, birth):
                raise Replaced(self.run.name, "another command started a new run under its name")
            self._birth = birth
            for position, (_, fact) in entries:
                self.ledger.apply(unpack_fact(fact))
                self.position = position
            if len(entries) < _PAGE:
                self._count(
                    dict(zip(map(bytes.decode, counters[::2]), counters[1::2], strict=True))
                )
                return

    async def wait(self, seconds: float) -> None:
        """Until something is logged, at most `seconds`."""
        streams = {self.run.key("log"): self.position}
        await self.run.store.redis.xread(streams, count=1, block=int(seconds * 1000))

    def _count(self, counters: dict[str, int]) -> None:
        self.unscheduled = counters.pop("unscheduled") / 1000
        self.unworked = counters.pop("unworked") / 1000
        self.books = Books(
            seconds=counters.pop("millis") / 1000,
            eval_cost=dollars(counters.pop("eval_cost")),
            reflection_cost=dollars(counters.pop("reflection_cost")),
            judgement_cost=dollars(counters.pop("judgement_cost")),
            held_cost=dollars(counters.pop("held_cost")),
            **counters,
        )
