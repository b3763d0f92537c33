"""A chain of tasks that loads the tickets, optimizes the prompt and saves the result."""

from celery import chain, shared_task
from helpdesk.celery import optimize

from workers.models import Prompt, Ticket


@shared_task
def improve_prompt():
    chain(
        load_tickets.s(),
        optimize.s(
            prompt="Name the queue for this support ticket.",
            task_model="openai/gpt-6-luna",
            reflection_model="openai/gpt-6.2-sol",
            max_evals=100,
        ),
        save_prompt.s(),
    ).delay()


@shared_task
def load_tickets():
    """Return the train rows. A dict that a task returns is added to the options of `optimize`."""
    return {"train": [{"input": t.text, "answer": t.queue} for t in Ticket.objects.all()]}


@shared_task
def save_prompt(result):
    best = result["best"]
    fields = {"text": best["text"], "examples": best["examples"], "score": best["val"]["score"]}
    Prompt.objects.update_or_create(run=result["run"], defaults=fields)
