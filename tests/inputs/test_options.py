from functools import partial

import pytest

import evofleet
from evofleet.cli.flags import FLAGS
from evofleet.client.plan import plan_run
from evofleet.client.settings import Settings
from evofleet.infra.user_code import fingerprint
from tests import scorers
from tests.support import API_KEY, ROOT

ROWS = [{"input": f"ticket {n}", "answer": "ab"[n % 2]} for n in range(20)]
USUAL = {
    "prompt": "Route it.",
    "train": ROWS,
    "task_model": "openai/task",
    "reflection_model": "openai/reflection",
}


def plan(**options):
    return plan_run(USUAL | options)


def test_the_flags_the_api_and_the_manual_have_the_same_options():
    assert set(FLAGS) - {"prompt_file"} == set(Settings.model_fields)
    assert {"prompt", *evofleet.Options.__annotations__} == set(Settings.model_fields)
    manual = (ROOT / "docs/options.md").read_text()
    assert [flag.name for flag in FLAGS.values() if f"`{flag.name}" not in manual] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_eval": 5}, "max_eval: no such option; did you mean max_evals"),
        ({"max_evals": 0}, "max_evals: must be greater than or equal to 1"),
        ({"max_evals": 20}, "max_evals: 20 cannot pay for the seed and one child, which take 35"),
        ({"max_cost": float("nan")}, "max_cost: must be a finite number"),
        ({"target": 80}, "target: must be from 0 to 1"),
        ({"prompt": " "}, "prompt: is empty"),
        ({"train": None}, "train: is required"),
        ({"train": []}, "train: there are no rows"),
        ({"train": ROWS[:1]}, "train: needs at least two different inputs"),
        ({"val": [{"input": "x", "answer": {1}}]}, r"val\[0\]: a row may hold only JSON"),
        ({"task_model": None}, "task_model: is required"),
        ({"metric": "exacct"}, "metric: must be exact, contains, numeric, label or module:f"),
        ({"metric": "numeric"}, r"train\[\d+\]: the metric is numeric, but '.' has no number"),
        ({"metric": "nowhere:score"}, "metric: cannot load nowhere:score: ModuleNotFoundError"),
        ({"metric": lambda output: 1}, r"metric: must take two arguments, \(output, row\)"),
        ({"evaluator": scorers.word_count}, "task_model: has no use beside an evaluator"),
        ({"strategies": ["magic"]}, "strategies: must be reflection or examples"),
        ({"protect": ["Never lie."]}, "protect: 'Never lie.' is not in the prompt"),
        ({"api_base": "localhost:8080"}, "api_base: must be a URL"),
        ({"task_params": {"n": 3}}, "task_params: n is not a generation parameter"),
        ({"task_params": {"seed": 10**30}}, "task_params: cannot be stored"),
        ({"task_params": {"extra_body": {"n": 8}}}, "task_params: n is not a generation"),
        ({"task_params": {"extra_body": {"max_tokens": 9}}}, "task_params: give max_tokens itself"),
        ({"task_price": 3}, "task_price: must be two numbers"),
        ({"name": "../up"}, "name: must be at most 64 letters"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(evofleet.BadInput, match=message):
        plan(**options)


@pytest.mark.parametrize(
    "options",
    [
        {"task_params": {"api_key": "hunter2"}},
        {"task_params": {"extra_headers": {"Authorization": "Bearer hunter2"}}},
        {"task_params": {"extra_headers": {"Helicone-Auth": "hunter2"}}},
        {"task_params": {"extra_body": {"provider": [{"api_key": "hunter2"}]}}},
        {"task_params": {"user": f"hunter2 {API_KEY}"}},
        {"api_base": "http://me:hunter2@127.0.0.1/v1"},
    ],
)
def test_a_secret_is_refused_without_being_repeated(options):
    with pytest.raises(evofleet.BadInput, match="environment") as refusal:
        plan(**options)
    assert "hunter2" not in str(refusal.value)


def test_a_schema_and_a_cache_key_are_no_secrets():
    schema = {"json_schema": {"schema": {"properties": {"password": {"type": "string"}}}}}
    params = {"response_format": schema, "prompt_cache_key": "tickets"}
    assert plan(task_params=params).spec.task_model.params == params


def test_a_cost_limit_bounds_each_reply_and_may_be_added_on_a_resume():
    capped = plan(max_cost=1, reflection_params={"max_completion_tokens": 50})
    assert capped.spec.task_model.params == {"max_tokens": 4096}
    assert capped.spec.reflection_model.params == {"max_completion_tokens": 50}
    assert capped.identity == plan().identity


def test_what_was_decided_for_the_user_is_said():
    assert plan(prompt="Route it for {team}.").notes == [
        "No val set was given, so train was split: 10 rows to learn from and 10 to select on.",
        "No column fills the placeholder {team}, so it is sent as written.",
        "The metric is label, because the answers are 2 repeated labels.",
        "No budget was given, so max_evals is 5,000.",
    ]


def test_a_split_keeps_repeated_rows_on_one_side_and_an_overlap_is_reported():
    assert plan(train=ROWS * 3).warnings == []
    assert "5 of the val rows have an input that is also in train" in plan(val=ROWS[:5]).warnings[0]


def test_a_placeholder_that_one_row_cannot_fill_is_an_error():
    rows = [row | {"team": "x"} for row in ROWS] + [{"input": "last", "answer": "a"}]
    with pytest.raises(evofleet.BadInput, match=r"train\[20\]: the prompt needs the column 'team'"):
        plan(prompt="Route it for {team}.", train=rows)


METRIC = """
import functools, re
LIMIT, WEIGHTS, WORD = 2, {"a": [10]}, re.compile("x+")
@functools.cache
def helper(): return 30 or helper()
def score(output, row, *, scale=40):  # a note
    return sum(helper() < LIMIT for _ in WORD.findall(output)) * WEIGHTS["a"][0] + 50
"""


def test_a_fingerprint_follows_the_code_its_helpers_and_its_data():
    def built(old="", new=""):
        scope = {"__name__": "metrics"}
        exec(METRIC.replace(old, new), scope)
        return scope["score"]

    edits = [built(old, "7") for old in ("2", "10", "x", "30", "40", "50")]
    versions = [built(), partial(built(), scale=1), *edits]
    assert len(set(map(fingerprint, versions))) == len(versions)
    assert fingerprint(built("a note", "another")) == fingerprint(built())
