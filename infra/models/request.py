"""One request to a model, and the bounds on what it can cost."""

from dataclasses import dataclass
from typing import Any

from evofleet.infra.store.meter import Kind
from evofleet.pipelines.records import digest
from evofleet.pipelines.spec import Model, Price
from evofleet.pipelines.templates import Message

# Without a limit on its reply a call has no ceiling, so a run with a cost limit sets one.
_REPLY_TOKENS: dict[Kind, int] = {"eval": 4096, "reflection": 8192}
_TEMPLATE_TOKENS, _TOKENS_A_MESSAGE = 128, 16  # what a provider adds around the messages
_LIMITS = ("max_tokens", "max_completion_tokens")


@dataclass(frozen=True)
class Request:
    kind: Kind
    model: Model
    messages: list[Message]
    capped: bool  # whether the run has a cost limit
    sample: str = ""  # tells apart calls that are meant to differ

    @property
    def params(self) -> dict[str, Any]:
        params = self.model.params
        if self.capped and not any(name in params for name in _LIMITS):
            return params | {"max_tokens": _REPLY_TOKENS[self.kind]}
        return params

    def cache_key(self, endpoint: str) -> str:
        return digest(self.model.name, endpoint, self.params, self.messages, self.sample)

    def ceiling(self, price: Price) -> float:
        """No tokenizer makes more tokens than bytes. Tools and schemas are read as input too."""
        params = self.params
        read = _TEMPLATE_TOKENS + len(str(params).encode())
        read += sum(len(m["content"].encode()) + _TOKENS_A_MESSAGE for m in self.messages)
        return price.of(read, max(params.get(name, 0) for name in _LIMITS))

    def floor(self, price: Price) -> float:
        """A low guess: long tokens in, and one out."""
        return price.of(sum(len(m["content"]) for m in self.messages) // 5, 1)
