"""The transcript of an episode: each message of its model calls once, in the order of the calls."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from evofleet.pipelines.data.messages import Message, text_of
from evofleet.pipelines.data.outcomes import EpisodeTurn
from evofleet.pipelines.text import clip, well_formed, without_binary

_LONGEST_TURN, _LONGEST_EPISODE, _MOST_TURNS = 4000, 24_000, 80  # characters, and turns
_SHORTEST_NAMED = 80  # characters


class Transcript:
    """Collects an episode's turns. An agent sends its whole conversation again with each call.

    The candidate's `components` are named and not repeated, since every row would hold them.
    """

    def __init__(self, components: Mapping[str, str]) -> None:
        self._components = {n: t for n, t in components.items() if len(t) >= _SHORTEST_NAMED}
        self._turns: list[tuple[str, str]] = []
        self._conversation: list[tuple[str, str]] = []  # as the latest call left it

    def add(self, sent: Sequence[Message], reply: Message | None) -> None:
        """Add what a call's messages hold beyond the conversation so far, and then its reply."""
        turns = [(each["role"], text_of(each)) for each in (*sent, *filter(None, [reply]))]
        pairs = enumerate(zip(turns[: len(sent)], self._conversation, strict=False))
        known = min(len(sent), len(self._conversation))
        self._turns += turns[next((at for at, (new, old) in pairs if new != old), known) :]
        self._conversation = turns

    def turns(self, redact: Callable[[str], str]) -> tuple[EpisodeTurn, ...]:
        """Return the turns in a size that can be stored. A long episode loses its middle."""
        turns, half = self._turns, _MOST_TURNS // 2
        if (left_out := len(turns) - _MOST_TURNS) > 0:
            turns = [*turns[:half], ("note", f"{left_out:,} turns are left out."), *turns[-half:]]
        limit = min(_LONGEST_TURN, _LONGEST_EPISODE // (len(turns) or 1))
        return tuple(
            EpisodeTurn(role=clip(role, 40), text=clip(redact(self._short(text)), limit))
            for role, text in turns
        )

    def _short(self, text: str) -> str:
        for name, own in self._components.items():
            text = text.replace(own, f"[the current {name}]")
        return well_formed(without_binary(text))


def as_lines(turns: Iterable[EpisodeTurn]) -> str:
    """Return a transcript as a model reads it."""
    return "".join(f"\n[{turn.role}] {turn.text}" for turn in turns)
