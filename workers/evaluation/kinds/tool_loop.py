"""The rollout of a task model with `tool_functions`: its calls are run until it answers."""

from functools import partial

from evofleet.infra.redaction import without_keys
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.data.descriptions import TOOLS, names_of
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.messages import Message, message
from evofleet.pipelines.data.tool_calls import Output, ToolCall, as_sent, calls_in
from evofleet.pipelines.errors import NoScore
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.text import clip, well_formed
from evofleet.workers.evaluation.kinds.model import ModelRollout
from evofleet.workers.evaluation.metering import OUT_OF_TURNS, TOO_LONG, MeteredEpisode, metered
from evofleet.workers.evaluation.rollout import Episode
from evofleet.workers.evaluation.subprocess.runner import call_as_set
from evofleet.workers.user_code.deadline import Deadline, TimedOut
from evofleet.workers.user_code.lm import CallRefused
from evofleet.workers.user_code.stdout_capture import CapturedOutput
from evofleet.workers.user_code.tools import run_tool

_LONGEST_RESULT = 100_000  # characters


class ToolLoop(ModelRollout):
    """Runs each reply's tool calls in order, and sends their results back, errors included."""

    async def converse(
        self, model: Model, messages: list[Message], example: Example, sample: int
    ) -> Episode:
        turns, printed = list[Message](), CapturedOutput()
        text, remark, grade = "", "", None
        async with metered(self.context, self.candidate, example, sample) as episode:
            try:
                text = await self._answer(episode, model, messages, turns, printed)
            except (Unusable, NoScore) as failure:
                grade = failure
            except CallRefused as refusal:
                if refusal.code not in (OUT_OF_TURNS, TOO_LONG):
                    raise
                remark = f"It gave no final answer. {refusal}"
        return episode.result(
            output=Output(text, turns), grade=grade, remark=remark, printed=printed.text
        )

    async def _answer(
        self,
        episode: MeteredEpisode,
        model: Model,
        opening: list[Message],
        turns: list[Message],
        printed: CapturedOutput,
    ) -> str:
        """Return the model's final answer, and add each message on the way to `turns`."""
        while True:
            reply = await episode.send(episode.request(model, [*opening, *map(_valid, turns)]))
            turns.append(reply.message)
            if not reply.calling:
                await self.warn_of_no_answer(model, reply)
                return reply.text
            for call in calls_in(reply.message):
                result = clip(
                    well_formed(await self._result(call, model, printed)), _LONGEST_RESULT
                )
                turns.append(message("tool", result) | {"tool_call_id": call.id})

    async def _result(self, call: ToolCall, model: Model, printed: CapturedOutput) -> str:
        """Return what the model is told of a call. A tool that hangs ends the episode."""
        spec, tools = self.context.lease.spec, names_of(model.params.get(TOOLS))
        if call.name not in tools:
            return f"Error: there is no tool {call.name}. The tools are: {', '.join(tools)}."
        if not isinstance(call.arguments, dict):
            return (
                f"Error: the arguments must be a JSON object, not {clip(str(call.arguments), 500)}"
            )
        function = self.context.allowlist.load(spec.agent.functions_by_tool[call.name])
        run, deadline = partial(run_tool, function, call.arguments), Deadline(spec.scoring.timeout)
        try:
            return without_keys(str(await call_as_set(spec.evaluating, run, deadline, printed)))
        except TimedOut as failure:
            raise Unusable(f"the tool call {clip(str(call), 300)}: {failure}") from None
        except Unusable as failure:
            if isinstance(failure.__cause__, NoScore):
                raise
            return f"Error: {without_keys(str(failure))}"


def _valid(turn: Message) -> Message:
    """Return a turn without arguments that are no JSON, for which a server would reject it all."""
    calls = calls_in(turn)
    if all(isinstance(call.arguments, dict) for call in calls):
        return turn
    emptied = (c if isinstance(c.arguments, dict) else c._replace(arguments={}) for c in calls)
    return turn | {"tool_calls": as_sent(emptied)}
