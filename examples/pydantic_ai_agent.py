"""Optimize the instructions of a Pydantic AI agent. It needs `pydantic-ai-slim[openai]`.

python -m examples.pydantic_ai_agent TASK_MODEL REFLECTION_MODEL
"""

import re
import sys

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import evofleet
from examples.sql_agent import ROWS, run_sql

agent = Agent(tools=[run_sql])  # as in production, with nothing of evofleet in it


async def answers_it(instructions, row, lm):
    provider = OpenAIProvider(base_url=lm.base_url, api_key=lm.api_key)
    async with provider.client:
        model = OpenAIChatModel(lm.model, provider=provider)
        ran = await agent.run(row["input"], model=model, instructions=instructions)
    is_right = re.findall(r"\d+", ran.output.replace(".00", ""))[-1:] == [str(row["answer"])]
    return is_right, f"Expected: {row['answer']}"


if __name__ == "__main__":
    result = evofleet.optimize(
        "Answer from the database. End with the number.",
        evaluator="examples.pydantic_ai_agent:answers_it",
        train=ROWS,
        task_model=sys.argv[1],
        reflection_model=sys.argv[2],
        target=1,
        max_evals=300,
        concurrency=8,
    )
    print(f"{result.seed.val.score:.2f} -> {result.best.val.score:.2f}", result.best.text, sep="\n")
