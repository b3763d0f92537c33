"""The prices, hidden tokens and latencies of every priced world.

A task call takes the time of the median endpoint of ray-project/llmperf-leaderboard. A reflection's
time is fitted to 23 recorded ones. The hidden tokens and the spread of latencies are assumptions.
"""

import re
from collections import Counter
from random import Random
from typing import NamedTuple

_SPREAD = 0.4  # the standard deviation of a latency's logarithm
_CHILD = re.compile(r"(?:<prompt>|```)\n(.*?)\n(?:</prompt>|```)", re.DOTALL)


class Rates(NamedTuple):
    """Rates are what one model charges, and how fast it writes."""

    price_in: float  # dollars for a million tokens
    price_out: float
    hidden_tokens: int  # written and billed, beside the reply's text
    first_token: float  # seconds
    per_token: float

    def scaled(self, factor: float) -> "Rates":
        """Return these rates with both prices multiplied by `factor`."""
        return self._replace(price_in=self.price_in * factor, price_out=self.price_out * factor)


TASK = Rates(0.4, 1.6, 40, 0.52, 1 / 42)
REFLECTION = Rates(1.25, 10, 1000, 5.7, 0.017)


class Call(NamedTuple):
    """A model's reply, with its tokens, latency and cost."""

    text: str
    input_tokens: int
    output_tokens: int
    seconds: float
    cost: float


class Models:
    """Models answers one run's requests from a world, and counts the calls and the dollars.

    `task_price` and `reflection_price` multiply the usual prices. A judge has the task's rates.
    """

    def __init__(self, world, rng: Random, task_price: float, reflection_price: float) -> None:
        task, reflection = TASK.scaled(task_price), REFLECTION.scaled(reflection_price)
        self.rates = {"task": task, "judge": task, "reflection": reflection}
        self.calls: Counter[str] = Counter()
        self.dollars = 0.0
        self._world, self._rng = world, rng
        self._author: dict[str, int] = {}  # the reflection that first wrote each prompt
        self._evaluated: set[str] = set()

    @property
    def unused_reflections(self) -> int:
        """Count the reflections that wrote no new prompt that was then evaluated."""
        used = {self._author[prompt] for prompt in self._evaluated if prompt in self._author}
        return self.calls["reflection"] - len(used)

    def call(self, model: str, messages: list[dict], temperature: float | None = None) -> Call:
        """Answer and bill one request. The model's name ends in its role."""
        role, texts = model.rpartition("/")[2], [str(message["content"]) for message in messages]
        self.calls[role] += 1
        reply, rates = self._reply(role, texts, temperature), self.rates[role]
        read, written = sum(map(len, texts)) // 4, len(reply) // 4 + rates.hidden_tokens
        cost = (read * rates.price_in + written * rates.price_out) / 1e6
        self.dollars += cost
        median = rates.first_token + written * rates.per_token
        return Call(reply, read, written, median * self._rng.lognormvariate(0, _SPREAD), cost)

    def _reply(self, role: str, texts: list[str], temperature: float | None) -> str:
        if role == "task":
            self._evaluated.add(texts[0])
            return self._world.answer(texts[0], texts[-1], texts[:-1], temperature)
        if role == "judge":
            return self._world.judge("\n".join(texts))
        reply, _ = self._world.reflect("\n".join(texts))
        for child in set(_CHILD.findall(reply)) - self._evaluated:
            self._author.setdefault(child, self.calls[role])
        return reply
