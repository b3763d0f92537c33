"""The rollout of a `command`: a program, in any language, that reads and writes JSON."""

import os

from evofleet.pipelines.data.examples import Example
from evofleet.workers.evaluation.evaluator import EvaluatorRollout, Invocation
from evofleet.workers.evaluation.subprocess.runner import SubprocessRunner
from evofleet.workers.user_code.lm import LM


class CommandRollout(EvaluatorRollout):
    """Starts the command once a row. The preflight has checked it against the allowlist."""

    async def evaluate(self, example: Example, invocation: Invocation) -> object:
        candidate, row = self.context.as_given(self.candidate), self.row_as_given(example)
        environment = _environment(invocation.lm) if invocation.lm else None
        memory_mb, printed = self.spec.evaluating.memory_mb, invocation.printed
        runner = SubprocessRunner(invocation.deadline, memory_mb, printed, environment)
        request = {"candidate": candidate, "example": row}
        return await runner.command(self.spec.scoring.command, request)


def _environment(lm: LM) -> dict[str, str]:
    """Return the worker's environment, with the variables by which OpenAI's clients find `lm`."""
    unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    return {
        **os.environ,
        **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), lm.base_url),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(filter(None, (unproxied, "127.0.0.1")))),
        "OPENAI_API_KEY": lm.api_key,
        "OPENAI_MODEL": lm.model,
    }
