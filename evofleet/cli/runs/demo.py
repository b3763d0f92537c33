"""Implements `demo`: a whole run against a simulated provider on loopback."""

from dataclasses import replace

from evofleet.cli.runs.start import follow
from evofleet.cli.terminal import err, say
from evofleet.client.build.plan import fresh_name, plan_run
from evofleet.testing import SEED_PROMPT, Provider, Setting, World

_SETTING = Setting(topics=8, train=60, val=40, test=50, task_seconds=0.1, reflection_seconds=0.5)


def demo(as_json: bool) -> None:
    say(err, "Routing support tickets with simulated models: no network, no key and no cost.")
    say(err, f"The seed prompt: {SEED_PROMPT}")
    world = World(_SETTING)
    with Provider(world) as provider:
        options = {
            "prompt": SEED_PROMPT,
            "train": world.train,
            "val": world.val,
            "test": world.test,
            "task_model": "openai/task",
            "reflection_model": "openai/reflection",
            "api_base": provider.url,
            "target": _SETTING.target,
            "max_evals": 1000,
            "concurrency": 16,
            "name": fresh_name("demo"),
        }
        # A fleet's workers could not reach this machine's loopback.
        follow(replace(plan_run(options), redis=None), as_json)
