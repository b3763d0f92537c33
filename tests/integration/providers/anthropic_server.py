"""A world behind Anthropic's Messages API, billed as Anthropic's guide "Prompt caching" says.

A marked prefix of at least 1,024 tokens costs 1.25 times the price of input to write, and a tenth
to read. It can be read only once the reply to the request that wrote it has begun.
"""

import asyncio
import json
from random import Random

from aiohttp import web

from evofleet.testing import Request
from evofleet.testing.provider import simulate

MODEL = "anthropic/claude-sonnet-4-6"
INPUT, OUTPUT = 3e-6, 15e-6


class AnthropicServer:
    def __init__(self, world, background):
        self.world, self.background, self.rng, self.cached = world, background, Random(0), set()
        self.bill = self.bill_without_cache = 0
        self.writes = []

    async def __call__(self, incoming):
        body = await incoming.json()
        turns = [body.get("system", []), *(turn["content"] for turn in body["messages"])]
        blocks = [block for turn in turns for block in turn]
        marks = [place for place, block in enumerate(blocks, 1) if "cache_control" in block]
        texts = [block["text"] for block in blocks]
        prefix = json.dumps(texts[: max(marks, default=0)])
        read, shared = tokens(json.dumps(texts)), tokens(prefix)
        shared *= shared >= 1024
        hit, stored = (shared, 0) if prefix in self.cached else (0, shared)
        chat = [{"content": "".join(block["text"] for block in turn)} for turn in turns if turn]
        role = "task" if "system" in body else "reflection"
        reply = simulate(self.world, Request({"model": role, "messages": chat}, {}), self.rng)
        text = reply.text.replace(
            "</prompt>", f"{self.background}\n</prompt>"
        )  # the world drops it
        written = tokens(text)
        self.bill += INPUT * (read - shared + 1.25 * stored + 0.1 * hit) + OUTPUT * written
        self.bill_without_cache += INPUT * read + OUTPUT * written
        self.writes += [prefix] if stored else []
        await asyncio.sleep(reply.seconds)
        self.cached.add(prefix)
        usage = {
            "input_tokens": read - shared,
            "cache_read_input_tokens": hit,
            "cache_creation_input_tokens": stored,
            "output_tokens": written,
        }
        message = {"type": "message", "role": "assistant", "model": body["model"], "usage": usage}
        content = [{"type": "text", "text": text}]
        return web.json_response(message | {"content": content, "stop_reason": "end_turn"})


def tokens(text):
    return len(text) // 4 + 1
