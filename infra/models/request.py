"""One request to a model, and the bounds on what it can cost."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evofleet.infra.store.calls import Kind
from evofleet.pipelines.config.spec import REPLY_LIMITS, Model, Price
from evofleet.pipelines.data.messages import Message, images_in, text_of
from evofleet.pipelines.records import digest

_TEMPLATE_TOKENS, _TOKENS_A_MESSAGE = 128, 16  # what a provider adds around the messages
_USUAL_REPLY, _USUAL_IMAGE, _MOST_FOR_AN_IMAGE = 512, 1000, 50_000  # tokens
_SMALLEST_CONTEXT = 500  # tokens; a lower count is a server's way of not counting
_PIECE = re.compile(r"\w+|[^\w\s]+")


@dataclass(frozen=True)
class Request:
    """The messages for one model call, and the role that it is charged to."""

    kind: Kind
    model: Model
    messages: list[Message]
    capped: bool  # whether the run has a cost limit
    sample: str = ""  # tells apart calls that are meant to differ
    series: str = ""  # names calls whose replies are alike in length; empty keeps the full limit
    native: str = ""  # the request in a library's own JSON, which `messages` then only mirror
    own_texts: tuple[str, ...] = ()  # the candidate's, with which its other requests also start

    def cache_key(self, endpoint: str) -> str:
        model = self.model
        # The first release cached a reply without its tool calls.
        more = [self.native] if self.native or "tools" in model.params else []
        return digest(model.name, endpoint, model.params, self.messages, self.sample, *more)

    def ceiling(self, price: Price) -> float:
        """Return the most that the call can cost, in dollars."""
        return price.of(self.most_read, self._longest_reply)

    @cached_property
    def most_read(self) -> int:
        """A bound on its input tokens, tools included: no text has more tokens than bytes."""
        read = _TEMPLATE_TOKENS + len(str(self.model.params).encode())
        read += self.size + _TOKENS_A_MESSAGE * len(self.messages)
        read += sum(
            len(json.dumps(each | {"content": ""})) for each in self.messages if len(each) > 2
        )
        return read + _MOST_FOR_AN_IMAGE * len(images_in(self.messages))

    def tokens(self) -> int:
        """Estimate the call's tokens, for a per-minute limit. The reply corrects the figure."""
        read = self.size // 3 + _TOKENS_A_MESSAGE * len(self.messages)
        read += _USUAL_IMAGE * len(images_in(self.messages))
        return read + min(self._longest_reply or _USUAL_REPLY, _USUAL_REPLY)

    def floor(self, price: Price) -> float:
        """Return a low estimate of the cost: five characters a token in, and one token out."""
        return price.of(sum(len(text_of(m)) for m in self.messages) // 5, 1)

    def truncation(self, read: int) -> int:
        """Return the prompt tokens that a server reports, if it cannot have read all, or else 0.

        Ollama drops what exceeds its context, and says nothing. A tokenizer makes at least about
        one token of each word or run of signs.
        """
        if not _SMALLEST_CONTEXT <= read < self.size // 5:
            return 0
        pieces = sum(len(_PIECE.findall(text_of(message))) for message in self.messages)
        return read if read < 0.85 * pieces else 0

    @cached_property
    def size(self) -> int:
        """The bytes of text in its messages."""
        return sum(len(text_of(message).encode()) for message in self.messages)

    @property
    def _longest_reply(self) -> int:
        """The limit on the reply's tokens, or 0 where there is none."""
        params: dict[str, Any] = self.model.params
        return int(max(params.get(name, 0) for name in REPLY_LIMITS))
