"""Scripted models for the agents in examples/."""

import json
import re

from evofleet.testing import Response

LESSON = "Amounts are in cents, and status 2 is a refund."
_DESCRIPTIONS = {
    "the tool lookup": "Tracks a parcel.",
    "the tool find": "Finds an invoice.",
    "the parameter number of the tool lookup": "With the prefix P-.",
    "the parameter number of the tool find": "With the prefix I-.",
}


def scripted_agent(request):
    """Answer a request of one of those examples, or return None for any other."""
    said = request.texts[-1]
    if request.is_reflection:
        if subject := re.search(r"the description of (.*?)\. Write", said):
            return Response(f"<prompt>{_DESCRIPTIONS[subject[1]]}</prompt>")
        has_episode = "[assistant] run_sql(" in said and "[tool] [[" in said
        return Response(f"<prompt>{LESSON}</prompt>") if has_episode else None
    tools = {tool["function"]["name"]: tool["function"] for tool in request.body.get("tools", ())}
    if "run_sql" in tools:
        return _querying(request)
    return _choosing(said, tools) if tools else None


def _querying(request):
    if request.body["messages"][-1]["role"] == "tool":
        return Response(f"It is {json.loads(request.texts[-1])[0][0]}.")
    total = "SUM(amount * (status = 1)) / 100" if LESSON in request.texts[0] else "SUM(amount)"
    customer = re.search(r"shop\d+", request.texts[-1])[0]
    query = f"SELECT {total} FROM orders WHERE customer = '{customer}'"
    return Response(tool_calls=[("run_sql", {"query": query})])


def _choosing(said, tools):
    if not (asked := re.search(r"(parcel|invoice) (\d+)", said)):
        return Response("You are welcome.")
    name = next((n for n, tool in tools.items() if asked[1] in tool["description"]), "lookup")
    prefix = re.findall(r"[PI]-", tools[name]["parameters"]["properties"]["number"]["description"])
    return Response(tool_calls=[(name, {"number": "".join([*prefix, asked[2]])})])
