"""The async evaluators of the neighbours' runs, which share a worker's event loop."""

import asyncio
import threading


async def names_the_queue(candidate, row):
    await asyncio.sleep(0.1)
    return float(row["answer"] in candidate), f"{row['input']} It is {row['answer']}."


async def blocks_on_one_row(candidate, row):
    if row["blocks"]:
        threading.Event().wait()
    return 0.5
