"""A run's reflection model, with a cap on its replies and a record of them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

Messages = list[dict[str, Any]]
PATIENCE = 6 * 3600  # seconds for one reply


def text_of(messages: Messages) -> str:
    """Return a request as one text. Roles are named only where there are several messages."""
    if len(messages) == 1:
        return str(messages[0]["content"])
    return "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in messages)


def model_of(name: str) -> Callable[[Messages], str]:
    """Return the function `module:function`, or one that calls the litellm model of this name."""
    if ":" in name and "/" not in name:  # litellm has names like ollama/llama3:8b
        function: Callable[[Messages], str] = resolve_name(name)
        return function
    return partial(_complete, name)


def _complete(model: str, messages: Messages) -> str:
    import litellm

    response = litellm.completion(model, messages, timeout=PATIENCE, num_retries=3)
    return str(response.choices[0].message.content or "")


@dataclass(frozen=True)
class Reflection:
    """A model that gives `cap` replies, and empty ones after that, which make no child.

    It keeps NNN.request.txt and NNN.reply.txt in `folder`, in the order of the requests. The files
    are also its count, because evofleet calls a copy of it in another process.
    """

    model: Callable[[Messages], str]
    cap: int
    folder: Path

    @property
    def used(self) -> int:
        """The number of replies that the model has given."""
        return len(list(self.folder.glob("*.reply.txt")))

    def __call__(self, request: str | Messages) -> str:
        messages = [{"role": "user", "content": request}] if isinstance(request, str) else request
        # A request over the cap waits for the open ones. One of them may fail and leave its place,
        # and a stream of instant empty replies would have the search converge without them.
        while (place := self._claim(text_of(messages))) is None:
            if self.used >= self.cap:
                return ""
            time.sleep(0.1)
        try:
            reply = self.model(messages)
            (self.folder / f"{place}.reply.txt").write_text(reply, encoding="utf-8")
        except BaseException:
            (self.folder / f"{place}.request.txt").unlink()
            raise
        return reply

    def _claim(self, request: str) -> str | None:
        """Write the request in the first free place and return its number, if there is one."""
        for place in (f"{number:03}" for number in range(1, self.cap + 1)):
            try:
                with (self.folder / f"{place}.request.txt").open("x", encoding="utf-8") as file:
                    file.write(request)
            except FileExistsError:
                continue
            return place
        return None
