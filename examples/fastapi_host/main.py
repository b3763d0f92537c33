"""A service that starts runs and reports on them.

It asks for no login, and a POST spends money: keep it on loopback.
"""

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

import evofleet
from workers import optimize, summarize

app = FastAPI()


class RunRequest(BaseModel):
    prompt: str
    train: list[dict]


@app.post("/runs/{name}", status_code=202)
def start(name: str, request: RunRequest):
    run = optimize.s(
        **request.model_dump(),
        name=name,
        metric="workers.metrics:names_the_queue",
        task_model="openai/gpt-6-luna",
        reflection_model="openai/gpt-6.2-sol",
        max_evals=100,
    )
    return {"task": (run | summarize.s()).delay().id}


@app.get("/runs/{name}")
def progress(name: str) -> evofleet.Status:
    try:
        return evofleet.Run(name).status()
    except evofleet.BadInput as error:
        raise HTTPException(404, str(error)) from error


@app.get("/tasks/{id}")
def outcome(id: str):
    task = summarize.AsyncResult(id)
    return {"state": task.state, "result": task.result if task.successful() else None}
