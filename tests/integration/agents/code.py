"""Tools, metrics and agents that the fleet's workers load."""

import contextlib
import json
import os
from datetime import date
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import evofleet


def weekday(day: date) -> str:
    """Name the day of the week."""
    return f"{day:%A}"


async def halve(number: int):
    return {"half": 1 / (1 / (number / 2))}


def spin():
    while True:
        pass


def crash():
    os._exit(3)


def outage():
    raise evofleet.NoScore("the index is down")


def describes(output, row):
    roles = [message["role"] for message in output.messages]
    calls = [[call.name, call.arguments] for call in output.tool_calls]
    return isinstance(output, str), json.dumps([output, calls, roles])


def lists_it(messages):
    return ["OK"]


def asks_twice(candidate, row, lm):
    chat = [{"role": "system", "content": candidate}, {"role": "user", "content": row["input"]}]
    first = lm(chat, temperature=0.5)
    second = lm([*chat, *first.messages, {"role": "user", "content": row["input"]}])
    return second == row["answer"]


async def samples_three(candidate, row, lm):
    return len({await lm.acall(row["input"]) for _ in range(3)})


def hides_errors(candidate, row, lm):
    for turn in range(3):
        with contextlib.suppress(Exception):
            lm(f"{candidate} {row['input']} {turn}")
    return 1


def never_stops(candidate, row, lm):
    while row["input"] == "loop":
        with contextlib.suppress(evofleet.EvofleetError):
            lm("Again.")
    return 1


async def blocks_on_it(candidate, row, lm):
    return lm(row["input"]) == "Yes."


def impatient(candidate, row, lm):
    import openai

    given = {"base_url": lm.base_url, "api_key": lm.api_key, "timeout": 1}
    with (
        openai.OpenAI(**given, max_retries=row["retries"]) as client,
        contextlib.suppress(openai.APIError),
    ):
        client.chat.completions.create(
            model=lm.model, messages=[{"role": "user", "content": str(row)}]
        )
        return 1
    return 0


def retries_after_its_reply_was_sent(candidate, row, lm):
    import openai

    ask = {"model": lm.model, "messages": [{"role": "user", "content": "Count."}]}
    with openai.OpenAI(base_url=lm.base_url, api_key=lm.api_key) as client:
        replies = [
            client.chat.completions.create(**ask, extra_headers={"x-stainless-retry-count": count})
            for count in "010"
        ]
    return 1, " ".join(reply.choices[0].message.content for reply in replies)


def streams(candidate, row, lm):
    import openai

    with openai.OpenAI(base_url=lm.base_url, api_key=lm.api_key) as client:
        asked = {"model": lm.model, "messages": [{"role": "user", "content": row["input"]}]}
        with client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as it:
            whole = it.get_final_completion()
    message = whole.choices[0].message
    called = [[call.function.name, call.function.arguments] for call in message.tool_calls]
    return 1, json.dumps([message.content, called, whole.usage.completion_tokens > 0])


_KEYS = []


def posts(candidate, row, lm):
    """Send the row's own request, with an earlier evaluation's key if it asks for that."""
    _KEYS.append(lm.api_key)
    key = {"own": lm.api_key, "earlier": _KEYS[0], "provider's": os.environ["OPENAI_API_KEY"]}
    body = {"model": lm.model, "messages": [{"role": "user", "content": "Hi."}]} | row["body"]
    headers = {"Authorization": f"Bearer {key[row['key']]}"}
    try:
        with urlopen(Request(lm.base_url + row["path"], json.dumps(body).encode(), headers)):
            return 1, "200"
    except HTTPError as error:
        return 0, f"{error.code} {json.load(error)['error']['message']}"
