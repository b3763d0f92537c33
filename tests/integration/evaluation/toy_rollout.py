"""A new kind of rollout. Run as a module, this is the `evofleet` command with it registered."""

from evofleet.cli.app import main
from evofleet.workers.evaluation.kinds import ROLLOUTS
from evofleet.workers.evaluation.rollout import Episode


class AskTwice:
    """Asks the task model twice, and gives the second reply to the run's metric."""

    def __init__(self, context, candidate):
        self.context, self.candidate = context, candidate

    async def run(self, example, sample):
        model, messages = self.context.task_model(self.candidate), self.candidate.request(example)
        requests = [self.context.request("eval", model, messages, f"{sample}/{n}") for n in (1, 2)]
        calls = tuple([await self.context.send(request) for request in requests])
        return Episode(output=f"{calls[-1].reply.text}!", calls=calls, seconds=calls[-1].seconds)


if __name__ == "__main__":
    ROLLOUTS["ask_twice"] = "tests.integration.evaluation.toy_rollout:AskTwice"
    main()
