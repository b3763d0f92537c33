from functools import partial

import pytest

import evofleet
from evofleet.client.build.plan import plan_run
from evofleet.infra.user_code import fingerprint
from tests import scorers
from tests.support import API_KEY

ROWS = [{"input": f"ticket {n}", "answer": "ab"[n % 2]} for n in range(20)]
USUAL = {
    "prompt": "Route it.",
    "train": ROWS,
    "task_model": "openai/task",
    "reflection_model": "openai/reflection",
}


def plan(**options):
    return plan_run(USUAL | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_eval": 5}, "max_eval: no such option; did you mean max_evals"),
        ({"max_evals": 0}, "max_evals: must be greater than or equal to 1"),
        ({"max_evals": 20}, "max_evals: 20 cannot pay for the seed and one child, which take 37"),
        ({"max_cost": float("nan")}, "max_cost: must be a finite number"),
        ({"target": 80}, "target: must be from 0 to 1"),
        ({"prompt": " "}, "prompt: is empty"),
        ({"train": None}, "train: is required"),
        ({"train": []}, "train: there are no rows"),
        ({"train": ROWS[:1]}, "train: needs at least two different inputs"),
        ({"val": [{"input": "x", "answer": {1}}]}, r"val\[0\]: a row may hold only JSON"),
        ({"task_model": None}, "task_model: is required"),
        ({"metric": "exacct"}, "metric: must be exact, contains, numeric, .* or module:f"),
        ({"metric": "numeric"}, r"train\[\d+\]: the metric is numeric, but '.' has no number"),
        ({"metric": "nowhere:score"}, "metric: cannot load nowhere:score: ModuleNotFoundError"),
        ({"metric": lambda output: 1}, r"metric: must take two arguments, \(output, row\)"),
        ({"evaluator": scorers.word_count}, "task_model: has no use beside an evaluator"),
        ({"strategies": ["magic"]}, "strategies: must be reflection, judge, induction"),
        ({"protect": ["Never lie."]}, "protect: 'Never lie.' is not in the prompt"),
        ({"api_base": "localhost:8080"}, "api_base: must be a URL"),
        ({"task_params": {"n": 3}}, "task_params: n is not a generation parameter"),
        ({"task_params": {"seed": 10**30}}, "task_params: cannot be stored"),
        ({"task_params": {"extra_body": {"n": 8}}}, "task_params: n is not a generation"),
        ({"task_params": {"extra_body": {"max_tokens": 9}}}, "task_params: give max_tokens itself"),
        ({"task_price": 3}, "task_price: must be two numbers"),
        ({"prompt": None, "reflection_model": None}, "prompt: is required, unless a reflection"),
        ({"prompt": {"text": "Go.", "temperature": 3}}, "prompt: temperature: must be less"),
        ({"temperature": 1, "task_params": {"temperature": 0}}, "task_params: fixes the temp"),
        ({"strategies": ["merge"]}, "merge is turned on by the option merge_every"),
        ({"strategies": ["judge"]}, "strategies: judge needs the option judge"),
        ({"strategies": [print]}, "builtins:print has no method propose"),
        ({"strategies": ["reflection"], "rule_share": 0.5}, "rule_share: needs a strategy that"),
        ({"judge": "poetry"}, "judge: must be generic, qa, rag, coding or module:function"),
        ({"judge_model": "openai/judge"}, "judge_model: has no effect without"),
        ({"rubric": "Kind.", "metric": "exact"}, "rubric: is a metric itself"),
        ({"scoring_fn": "accuracy"}, "scoring_fn: label gives only score, tokens"),
        ({"scoring_fn": "score,tokens=few"}, "scoring_fn: each weight must be a finite number"),
        ({"validators": [lambda: 1]}, r"validators: must take one argument, \(text\)"),
        ({"rung_tolerances": [0.1, 0.2]}, "the run has 1 val rung, of 11 rows"),
        ({"keep": "most"}, "keep: must be all, best or a number"),
        ({"ladder": "steep"}, "ladder: must be 'balanced', 'conservative'"),
        ({"gate": "sequential", "rungs": [5]}, 'without gate set to "parent" or "halving"'),
        ({"gate": "halving", "tolerance": 0.1}, 'tolerance: .* without gate set to "parent"'),
        ({"speed_bias": 0.5}, "speed_bias: has no effect without a target"),
        ({"merge_uplift": 0.1}, "merge_uplift: has no effect without merge_every"),
        ({"topology": "Broadcast"}, "topology: has no effect without several islands"),
        ({"children": 9}, "children: must be less than or equal to 8"),
        ({"islands": 65}, "islands: must be less than or equal to 64"),
        ({"concurrency": 5000}, "concurrency: must be less than or equal to 4096"),
        ({"judge": "qa", "judge_rate": 0}, "judge_rate: must be greater than 0"),
        ({"rubric": " "}, "rubric: is empty"),
        ({"staged": True, "task_params": {"temperature": 0}}, "task_params: fixes the temp"),
        ({"staged": True, "max_evals": 40}, "one child in each stage, which take 70"),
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


def test_an_option_that_selects_the_fixed_ladder_says_so():
    note = 'The option tolerance belongs to the fixed ladder, so gate is set to "parent".'
    assert note in plan(tolerance=0.1).started.notes
    assert note not in plan(tolerance=0.1, gate="parent").started.notes


def test_what_was_decided_for_the_user_is_said():
    assert list(plan().started.notes) == [
        "Columns: input 'input'; answer 'answer'.",
        "No val set was given, so train was split: 9 rows to learn from and 11 to select on.",
        "The metric is label, because the answers are 2 repeated labels.",
        "No budget was given, so max_evals is 20,000.",
    ]


@pytest.mark.parametrize(
    ("seeds", "islands", "homes"),
    [(1, 3, [(0, 1, 2)]), (2, 5, [(0, 2, 4), (1, 3)]), (3, 2, [(0,), (1,), (0,)])],
)
def test_seeds_are_spread_over_the_islands(seeds, islands, homes):
    prompts = [f"Seed {n}." for n in range(seeds)]
    assert [seed.islands for seed in plan(prompt=prompts, islands=islands).seeds] == homes


@pytest.mark.parametrize("tag", [{"hard": True}, {"Hard": " Yes"}, {"Difficulty": "HARD"}])
def test_a_row_can_be_tagged_as_hard(tag):
    planned = plan(train=[ROWS[0] | tag, ROWS[1] | {"hard": False}, *ROWS[2:]], val=ROWS)
    assert [row.input for row in planned.rows if row.id in planned.started.hard] == ["ticket 0"]


def test_an_installed_package_adds_a_strategy_by_entry_point(tmp_path, monkeypatch):
    info = tmp_path / "shouting-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: shouting\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[evofleet.strategies]\nshout = tests.scorers:Shout\n")
    monkeypatch.syspath_prepend(tmp_path)
    spec = plan(strategies=["shout"]).spec
    assert (spec.proposing.strategies, spec.plugins) == (
        ("shout",),
        {"shout": "tests.scorers:Shout"},
    )


def test_two_lambdas_stay_two():
    planned = plan(validators=[lambda text: "first", lambda text: "second"])
    verdicts = [planned.code.objects[name]("") for name in planned.spec.rules.validators]
    assert verdicts == ["first", "second"]


def test_a_split_keeps_repeated_rows_on_one_side_and_an_overlap_is_reported():
    train, val = plan(train=ROWS * 3).started.warnings  # of the copies, and of no overlap
    assert train.startswith("The 27 train rows have only 9 different inputs.")
    assert val.startswith("The 33 val rows have only 11 different inputs.")
    assert (
        "5 of the val rows have an input that is also in train"
        in plan(val=ROWS[:5]).started.warnings[0]
    )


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
    versions = [built(), partial(built(), score_range=1), *edits]
    assert len(set(map(fingerprint, versions))) == len(versions)
    assert fingerprint(built("a note", "another")) == fingerprint(built())


def test_max_cost_leaves_an_evaluator_its_limit_on_evaluations():
    options = {"prompt": "Seed.", "reflection_model": "openai/large", "max_cost": 1}
    started = plan_run(options | {"evaluator": lambda candidate: 1.0}).started
    assert started.spec.limits.max_evals == 20_000
    assert "max_cost may not see" in " ".join(started.notes)
