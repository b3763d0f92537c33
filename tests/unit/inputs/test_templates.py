"""A seed's template: how it is recognised, rendered, kept by children and exported."""

import json
import tracemalloc
from itertools import product

import jinja2
import pytest
from langchain_core.load import dumps
from langchain_core.messages import convert_to_openai_messages
from langchain_core.prompts import ChatPromptTemplate

from evofleet.client.build.plan import plan_run
from evofleet.client.options.settings import Seed
from evofleet.pipelines.config.spec import Rules
from evofleet.pipelines.data import jinja
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.templates import Template
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.reporting.prompt_export import as_given, as_request, gives_request
from evofleet.pipelines.strategies.validation import objection
from evofleet.workers.evaluation.subprocess import jinja_renderer
from tests.unit.builders import example

VALUES = {
    "input": "Where is it?",
    "user": {"name": "Ann", "vip": True},
    "tone": "dry",
    "tags": ["a", "b"],
    "price": 2.5,
    "Shop Name": "Acme",
}
ROW = VALUES | {"answer": "secret"}
CHAT = [
    {"role": "system", "content": "Be {{ tone | upper }}."},
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "1"},
    {"role": "user", "content": "{{ user.name }}: {{ input }}"},
]


def planned(prompt, *rows, **options):
    rows = rows or [ROW]
    val = [row | {"input": "Other"} if "input" in row else row for row in rows]
    prompt = json.dumps(prompt) if isinstance(prompt, dict) else prompt
    prompt = [prompt] if isinstance(prompt, Seed) else prompt
    models = {"task_model": "openai/task", "reflection_model": "openai/reflection"}
    return plan_run({"prompt": prompt, "train": rows, "val": val, **models, **options})


def seed_and_row(prompt, *rows, **options):
    plan = planned(prompt, *rows, **options)
    return plan.seeds[0].candidate, plan.rows[0]


def said(request):
    return [(turn["role"], turn["content"]) for turn in request]


def sent(prompt, *rows, **options):
    seed, row = seed_and_row(prompt, *rows, **options)
    return said(seed.request(row))


@pytest.mark.parametrize(
    "text",
    [
        "{% if user.vip %}Hurry.{% endif %}",
        "{%- for tag in tags %}\n- {{ tag }}\n{% endfor %}\n",
        "Greet {{ user.name }}.",
        "Greet {{ user['name'] }} with {{ tags }}.",
        'Be {{ tone | upper }}, as {"a": {"b": 1}} {tone}',
        'Use {{ ", ".join(tags) }}.',
        "{# a note #}Be {{ tone }}.",
        "{% for input in tags %}{{ input }}{% endfor %}",
        "{{ absent | default('x') }}",
    ],
)
def test_jinja_is_recognised_and_rendered_as_jinja_does(text):
    assert sent(text) == [("system", jinja2.Template(text).render(VALUES)), ("user", ROW["input"])]


@pytest.mark.parametrize(
    "text",
    ['{{"queue": 1}} {input}', "{input} at {price:.2f}", "{Shop Name}: {input}", "{{}} {input}"],
)
def test_an_f_string_is_recognised_and_rendered_as_python_does(text):
    assert sent(text) == [("user", text.format(**VALUES))]


@pytest.mark.parametrize(
    "text",
    ['Reply {"a": {"b": 1}} in a {tone} way.', "{{ tone }} {tags} \\frac{{1}}{2}", "[1, 2]", "5{%"],
)
def test_other_braces_are_filled_as_ever_and_need_no_newer_worker(text):
    seed, _ = seed_and_row(text)
    assert seed == Candidate.of(text)


def test_the_option_settles_a_doubt():
    assert sent("{{tone}} {tags}")[0][1] == 'dry ["a", "b"]'
    assert sent("{{tone}} {tags}", template="f-string")[0][1] == "{tone} ['a', 'b']"
    assert sent("{{tone}} {tags}", template="jinja")[0][1] == "dry {tags}"
    assert sent("Explain {% if %}.", template="plain")[0][1] == "Explain {% if %}."


def test_an_earlier_runs_plain_prompt_stays_plain_unless_the_option_is_given():
    earlier = Seed(text="Be {{ tone | upper }}.", template=Template())
    assert sent(earlier)[0][1] == earlier.text
    assert "Jinja as written" in planned(earlier).started.warnings[0]
    assert sent(earlier, template="jinja")[0][1] == "Be DRY."


def test_a_heading_is_a_placeholder_but_not_in_a_released_run():
    seed, row = seed_and_row("At {{Shop Name}}.")
    assert said(seed.request(row))[0] == ("system", "At Acme.")
    assert said(seed.with_template(None).request(row))[0] == ("system", "At {{Shop Name}}.")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("At {{Store Name}}.", "placeholder {{Store Name}}, so it is sent as written"),
        ("{{#each tags}}", "placeholder {{#each tags}}"),
        ("For {customer name}.", "placeholder {customer name}"),
        ("Say {answer}.", "{answer} (that column would give away the answer)"),
        ("Say {{ answer | upper }}.", "answer (that column would give away the answer)"),
    ],
)
def test_what_nothing_fills_brings_a_warning(text, warning):
    assert warning in " ".join(planned(text).started.warnings)
    assert "secret" not in str(sent(text)).lower()


def test_latex_brings_no_warning():
    assert planned("End with \\boxed{answer}, as in x^{n}.").started.warnings == ()


def test_no_child_can_read_a_logs_reply_rating_or_comment():
    log = {"input": "Hi", "output": "secret", "thumbs": "down", "feedback": "rude", "expected": "x"}
    seed, row = seed_and_row("{% if true %}Go{% endif %}", log)
    child = seed.with_text("Go{{ output }}{{ thumbs }}{{ feedback }}{{ expected }}")
    assert said(child.request(row)) == [("system", "Go"), ("user", "Hi")]


@pytest.mark.parametrize(
    ("prompt", "problem"),
    [
        ("{% if tone %}Go", "not valid as a Jinja template: line 1: Unexpected end"),
        ("{{ tone | shout }}", "No filter named 'shout'"),
        ("{% include 'a.j2' %}", "another file"),
        ("{% if team.name %}{% endif %}", r"train\[0\]: .* 'team' is undefined"),
        ("{{ tone.__class__.__name__ }}", "SecurityError"),
        ('{{"a": 1}} {team}', r"train\[0\]: .* no column fills \{team\}"),
        ('{{"a": 1}} {answer}', r"no column fills \{answer\}"),
        ('[{"role": "system", "content": "Go",}]', "not valid JSON"),
        ('[{"role": "tool", "content": "Go"}]', "message 1 has the role 'tool'"),
        ([{"role": "user", "content": None}], "message 1 must have"),
    ],
)
def test_a_seed_that_does_not_render_is_bad_input(prompt, problem):
    with pytest.raises(BadInput, match=problem):
        planned(prompt)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("{{ 'a' * 10**10 }}", "more than 4,000,000 characters"),
        ("{% for i in range(99999) %}{{ 'a' * 99999 }}{% endfor %}", "more than 4,000,000"),
        ("{{ 9 ** (9 ** 9) }}", "too large a number"),
        ("{{ 'a' | center(10000000000) }}", "too much memory"),
        ("{{ ([[0] * 99999] * 999999) == ([[0] * 99999] * 999999) }}", "more than 1 s"),  # in C
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "RecursionError"),
    ],
)
def test_a_runaway_template_is_stopped_and_the_next_one_renders(text, problem):
    with pytest.raises(jinja.BadTemplate, match=problem):
        jinja_renderer.render(text, {})
    assert jinja_renderer.render("{{ a }}", {"a": "é"}) == "é"


def test_reading_a_template_computes_none_of_it():
    tracemalloc.start()
    try:
        assert jinja.variables("{{ 'a' | center(50000000) }}{{ b }}") == {"b"}
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_a_runaway_loop_is_stopped_in_the_callers_own_process_too():
    with pytest.raises(jinja.BadTemplate, match="more than 1 s"):
        jinja.render("{% for a in n %}{% for b in n %}{% endfor %}{% endfor %}", {"n": "a" * 99999})


def test_a_list_of_messages_keeps_its_roles_and_takes_few_shot_examples_before_the_input():
    seed, row = seed_and_row(CHAT)
    assert seed.text == CHAT[0]["content"]
    assert said(seed.with_examples([row]).request(row)) == [
        ("system", "Be DRY."),
        ("user", "Hi"),
        ("assistant", "1"),
        ("user", "Ann: Where is it?"),
        ("assistant", "secret"),
        ("user", "Ann: Where is it?"),
    ]
    assert seed.id != seed_and_row(CHAT[:1] + CHAT[3:])[0].id


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ([["system", "Go"]], [("system", "Go"), ("user", "Hi")]),
        ([["system", "Go: {input}"]], [("system", "Go: Hi")]),
        ([["human", "Q: {input}"], ["ai", "A:"]], [("user", "Q: Hi"), ("assistant", "A:")]),
        ({"messages": [["developer", "Go"]]}, [("developer", "Go"), ("user", "Hi")]),
    ],
)
def test_the_input_is_sent_once_wherever_a_list_places_it(prompt, expected):
    assert sent(prompt, {"input": "Hi", "answer": "x"}) == expected


def logged(system):
    turns = [{"role": "system", "content": system}, {"role": "user", "content": "Hi"}]
    return {"messages": turns, "answer": "x", "tone": "dry"}


@pytest.mark.parametrize("text", ["Be DRY.", "Be {{ tone | upper }}."])
def test_a_candidate_takes_the_place_of_the_seed_in_a_logged_chat(text):
    seed, row = seed_and_row(text, logged("Be  DRY.\n"))
    assert said(seed.with_text("New.").request(row)) == [("system", "New."), ("user", "Hi")]


def test_any_other_logged_system_message_stays_with_a_warning():
    assert sent("New.", logged("Old."))[0] == ("system", "New.\n\nOld.")
    assert "stay in force: 'Old.'" in " ".join(planned("New.", logged("Old.")).started.warnings)


@pytest.mark.parametrize(
    ("syntax", "parent", "child", "reason"),
    [
        ("jinja", "{% if a %}x{% endif %}", "{% if a %}y", "no valid jinja template"),
        ("jinja", "{% if a %}x{% endif %}", "x", "lost the variable a"),
        ("jinja", "{{ a }}", "{{ a }} {{ answer }}", "added the variable answer"),
        ("jinja", "{{ a.name }}", "{{ a.name }} {{ a['age'] }}", "added the variable a.age"),
        ("jinja", "{{ a.b }}", "{% for c in a.b.split() %}{{ c }} {d}{% endfor %}", None),
        ("f-string", "{a}", '{a} {"b": 1}', "A literal brace must be doubled"),
        ("f-string", "{a}", "{a:>9999999999}", "too wide"),
        ("f-string", "{a}", "{{a}}", "lost the variable a"),
        ("f-string", "{a}", '{a} {{"b": 1}} {{c}}', None),
        ("plain", "{{Shop Name}}", "Acme", "lost the placeholder {{Shop Name}}"),
        ("plain", "{{ a }}", "{% if b %}{{ a }}{% endif %}", "added the placeholder {% endif %}"),
    ],
)
def test_a_child_must_be_valid_with_the_same_variables(syntax, parent, child, reason):
    parent = Candidate.of(parent).with_template(Template(syntax=syntax))
    found = objection(parent.with_text(child), parent, False, Rules())
    assert reason in found if reason else found is None


def by_langchain(exported, values):
    chat = ChatPromptTemplate(exported["messages"], template_format=exported["template_format"])
    return convert_to_openai_messages(chat.format_messages(**values))


@pytest.mark.parametrize(
    "prompt",
    [
        "Route it.",
        'Reply {"a": {"b": 1}} at {{Shop Name}}, {absent}.',
        'Be\n{{ tone }} and {"a": {{tone}}}: {input}',
        '{{"queue": 1}} {input} {price:.1f}',
        "{% for tag in tags %}{{ tag }} {% endfor %}",
        CHAT,
        [["system", 'Reply {{"a": 1}}'], ["human", "{input}"]],
    ],
)
def test_the_export_gives_the_scored_request_in_langchain_and_jinja(prompt):
    values = VALUES | {"Context": "Sent."}
    seed, row = seed_and_row(prompt, values | {"answer": "x"})
    shots = map("".join, product("{}%#\r\n", repeat=2))
    best = seed.with_examples([row.model_copy(update={"input": s, "answer": s}) for s in shots])
    exported, scored = as_request(best, row, {}, jinja.render), best.request(row)
    assert by_langchain(exported, values) == scored
    assert gives_request(exported, best, row, jinja.render)
    if exported["template_format"] == "jinja2":
        texts = [jinja2.Template(turn["content"]).render(values) for turn in exported["messages"]]
        assert texts == [turn["content"] for turn in scored]


def test_an_export_that_cannot_give_the_scored_request_is_found_out():
    seed, row = Candidate.of("Use {tags}."), example(0, "Why?", "x", tags=["a"])
    assert not gives_request(as_request(seed, row, {}, jinja.render), seed, row, jinja.render)


@pytest.mark.parametrize("prompt", [CHAT, [["system", "Go."], ["human", "{input}"]]])
def test_a_list_of_messages_is_written_back_as_it_came(prompt):
    assert as_given(*seed_and_row(prompt), jinja.render) == prompt


@pytest.mark.parametrize(
    "text",
    [
        dumps(ChatPromptTemplate([("system", "Classify."), ("human", "{input}")])),
        dumps(ChatPromptTemplate([("system", "Classify.")]).messages),
        '{"input_variables": ["input"], "template": "Classify {input}", "_type": "prompt"}',
        "_type: prompt\ninput_variables:\n- input\ntemplate: Classify {input}\n",
    ],
)
def test_an_object_that_langchain_saved_is_refused(text):
    with pytest.raises(BadInput, match="LangChain saved"):
        planned(text)


@pytest.mark.parametrize(
    ("cells", "warns"),
    [(["FALSE", "true", ""], True), ([False, True], False), (["no", "x"], False)],
)
def test_booleans_that_jinja_gets_as_text_bring_a_warning(cells, warns):
    rows = [{"input": f"q{n}", "VIP": cell, "answer": "a"} for n, cell in enumerate(cells)]
    warnings = planned("{% if vip %}Hurry.{% endif %}", *rows).started.warnings
    assert any("JSONL, which has booleans" in each for each in warnings) == warns
