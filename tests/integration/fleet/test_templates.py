"""A run on a template sends what production sends, and so do its result, export and sequels."""

import json
from dataclasses import replace

import pytest
from langchain_core.messages import convert_to_openai_messages
from langchain_core.prompts import ChatPromptTemplate

import evofleet
from evofleet.testing import SEED_PROMPT
from tests.support import ONCE, TINY, recording, reflecting

JINJA = SEED_PROMPT + "{% if user.vip %} Hurry.{% endif %}"


def with_users(rows):
    return [row | {"user": {"vip": place % 2 == 0}} for place, row in enumerate(rows)]


def data(provider):
    return {"train": with_users(provider.world.train), "val": with_users(provider.world.val)}


def bodies(requests):
    return [each.body["messages"] for each in requests if not each.is_reflection]


@pytest.mark.parametrize(
    ("prompt", "options"),
    [
        (json.dumps([["system", JINJA], ["human", "Ticket: {{ input | trim }}"]]), {}),
        (SEED_PROMPT + " Not {{input}}, but: {input}", {"template": "f-string"}),
    ],
)
def test_the_result_the_export_verify_and_a_later_run_build_the_scored_request(
    run, serve, tmp_path, prompt, options
):
    provider = serve(replace(TINY, imitate=1.0))
    rows, requests = data(provider), recording(provider)
    given = {"strategies": ["examples"], "task_params": {"max_tokens": 9}, "max_rounds": 2}
    best = run(provider, prompt=prompt, reflection_model=None, **rows, **given, **options).best
    name, row = run.last, rows["val"][0]
    scored = best.messages(row["input"], user=row["user"])
    assert best.examples
    assert scored in bodies(requests)

    evofleet.Run(name, redis=run.url).export(file := tmp_path / "prompt.json", "prompt")
    saved = json.loads(file.read_text())
    chat = ChatPromptTemplate(saved["messages"], template_format=saved["template_format"])
    assert convert_to_openai_messages(chat.format_messages(**row)) == scored
    assert saved["params"] == {"max_tokens": 9}

    exported = {"prompt": file.read_text(), "data": [row], "task_model": "openai/task"}
    for asked in ({"run": name}, exported):
        requests.clear()
        evofleet.verify(**asked, api_base=provider.url, redis=run.url)
        assert scored in bodies(requests)

    requests.clear()
    run(provider, prompt=None, from_run=name, task_model="openai/task-2", **rows, **ONCE)
    assert scored in bodies(requests)


def test_a_child_that_does_not_render_is_refused_and_reflection_knew_the_rules(run, serve):
    provider, asked = serve(), []
    reply = reflecting(f"<prompt>{JINJA} {{{{ 'a' * 10**10 }}}}</prompt>")
    provider.script = lambda request: asked.append(request.texts[-1]) or reply(request)
    run(provider, prompt=JINJA, **data(provider), **ONCE)
    (refusal,) = run.state.proposals.refusals
    assert "does not render on train:" in refusal.detail
    assert "more than 4,000,000 characters" in refusal.detail
    assert any("Jinja template" in text and "no other: user, user.vip" in text for text in asked)


def test_a_row_on_which_a_child_does_not_render_is_its_failure(run, serve):
    provider = serve()
    rows = data(provider)
    rows["val"] = [row | {"user": {"vip": "text"}} for row in rows["val"]]
    child = JINJA + " Route it with care. {{ user.vip + 1 }}"
    provider.script = reflecting(f"<prompt>{child}</prompt>")
    result = run(provider, prompt=JINJA, ladder="none", **rows, **ONCE)
    (failed,) = (each for each in run.state.population.by_id.values() if each.parent)
    outcome = failed.outcomes["val:0"]
    assert outcome.fault == "scorer"
    assert outcome.error.startswith("the prompt does not render on this row: TypeError")
    assert result.best.id == result.seed.id


def test_verify_puts_the_candidate_in_place_of_the_baseline_in_logged_chats(run, serve):
    provider = serve()
    requests = recording(provider)
    chat = [{"role": "system", "content": "Old."}, {"role": "user", "content": "Hi"}]
    evofleet.verify(
        prompt="New.",
        baseline="Old.",
        data=[{"messages": chat, "answer": "x"}],
        task_model="openai/task",
        api_base=provider.url,
        redis=run.url,
    )
    assert sorted(request.texts for request in requests) == [["New.", "Hi"], ["Old.", "Hi"]]


def test_a_run_does_not_resume_under_another_syntax(run, serve):
    provider = serve()
    run(provider, **ONCE)
    with pytest.raises(evofleet.BadInput, match="differs in the template"):
        run(provider, name=run.last, template="jinja", **ONCE)
