"""Views that take in tickets and list the prompts that were found.

They ask for no login, and a POST spends money: keep them on loopback.
"""

import json

from django.http import JsonResponse
from django.urls import path
from django.views.decorators.http import require_GET, require_POST

from workers.models import Prompt, Ticket
from workers.tasks import improve_prompt


@require_POST
def tickets(request):
    rows = json.loads(request.body)
    Ticket.objects.bulk_create(Ticket(text=row["input"], queue=row["answer"]) for row in rows)
    improve_prompt.delay()
    return JsonResponse({"tickets": Ticket.objects.count()}, status=202)


@require_GET
def prompts(request):
    return JsonResponse({"prompts": list(Prompt.objects.values())})


urlpatterns = [path("tickets", tickets), path("prompts", prompts)]
