"""What a step has to work with."""

from dataclasses import dataclass

from evofleet.infra.models.gateway import Gateway
from evofleet.infra.models.request import Request
from evofleet.infra.store.leases import Lease
from evofleet.infra.store.meter import Kind, Meter, OverBudget
from evofleet.pipelines.spec import Model
from evofleet.pipelines.templates import Message
from evofleet.workers.trust import Trust


@dataclass(frozen=True)
class Work:
    lease: Lease
    meter: Meter
    gateway: Gateway
    trust: Trust

    def request(
        self, kind: Kind, model: Model, messages: list[Message], sample: str = ""
    ) -> Request:
        capped = self.lease.spec.limits.max_cost is not None
        return Request(kind, model, messages, capped, sample)

    async def starve(self, refusal: OverBudget, kind: Kind) -> None:
        limit = self.lease.spec.limits.max_cost
        if refusal.limit == "max_cost" and limit and refusal.ceiling > limit / 10:
            role = "task" if kind == "eval" else kind
            await self.lease.warn(
                f"ceiling of {role}",
                f"One {role} call may cost up to ${refusal.ceiling:.4g}, more than max_cost had "
                f"left for it. A lower max_tokens for the {role} model lets the run use more.",
            )
        await self.lease.starve(refusal.limit)
