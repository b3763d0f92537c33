import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofleet.pipelines.scoring.metric_selection import flaw_of, pick_metric
from evofleet.pipelines.scoring.metrics import (
    METRICS,
    expected_label,
    grade,
    labels_of,
    predicted_label,
)

LABELS = ("A", "B", "spam", "not spam", "timer", "weather")


@pytest.mark.parametrize(
    ("metric", "reply", "answer", "score"),
    [
        ("numeric", "42", "4", 0),
        ("numeric", "1000.0", "1,000", 1),
        ("numeric", "3 and 5 make 8.\n### 42\nThat took 2 steps.", "42", 1),
        ("numeric", "#### 42", "She has 6 * 7 = 42 eggs.\n#### 42", 1),
        ("numeric", "So \\boxed{42}, not 7", "42", 1),
        ("numeric", "\\boxed{\\frac{1}{2}}", "0.5", 1),
        ("numeric", "\\boxed{2\\pi}", "2", 0),
        ("numeric", "\\boxed{x^2+1}", "\\boxed{2}", 0),
        ("numeric", "\\boxed{3, 4}", "3", 0),
        ("numeric", "\\boxed{x = -\\frac{1}{2}}", "-0.5", 1),
        ("numeric", "$\\boxed{\\$1,\\!250 \\text{ a month}}$.", "1250", 1),
        ("numeric", "\\boxed{45^\\circ}", "45", 1),
        ("numeric", "First 3, and at last $1,250.", "1250", 1),
        ("numeric", "It is -5", "5", 0),
        ("numeric", "pages 3-4", "4", 1),
        ("numeric", "### 1. Add them\nThe sum is 9", "9", 1),
        ("numeric", "no idea", "0", 0),
        ("numeric", "<think>It is 4</think>5", "4", 0),
        ("numeric", "<think>maybe 3, or 42", "42", 0),
        (
            "numeric",
            "<think>2</think><answer>4</answer><think>6</think><answer>7</answer> 9",
            "7",
            1,
        ),
        ("numeric", "<think>2</think><answer>4</answer><think>then 4", "4", 0),
        ("exact", "<think>Rome?</think>\n<answer> Paris </answer>", "Paris", 1),
        ("exact", "<answer>A</answer>", "<answer>A</answer>", 1),
        ("exact", "  Paris\n", "paris", 1),
        ("exact", "It is Paris", "Paris", 0),
        ("contains", "It is Paris.", "paris", 1),
        ("contains", "42", "4", 0),
        ("contains", "4.5", "4", 0),
        ("contains", "答案是北京。", "北京", 1),
        ("label", "The label is Timer.", "timer", 1),
        ("label", "timer or weather", "timer", 0),
        ("label", "This is not spam", "spam", 0),
        ("label", "This is not spam", "not spam", 1),
        ("label", "B is a fine choice", "B", 1),
        ("label", "timers", "timer", 0),
        ("label", "It is a timer.", "Timer.", 1),
        ("label", "It is \uff53\uff50\uff41\uff4d", "spam", 1),
        ("exact", "Zoe\u0308", "Zoë", 1),
        ("exact", "10²", "102", 0),
    ],
)
def test_a_reply_scores(metric, reply, answer, score):
    given_score, feedback = grade(metric, reply, answer, LABELS)
    assert given_score == score
    assert bool(feedback) == (not score)


@pytest.mark.parametrize(
    ("answers", "metric"),
    [
        (["4", "1,000", "So 2.\n#### 2"], "numeric"),
        (["yes", "no", "Yes.", "no"], "label"),
        (["007", "013", "007", "013"], "label"),
        (["\\boxed{4}", "\\boxed{2\\pi}"], "math"),
        (["#### 4", "#### 2x + 1"], "math"),
        (["Paris", "Rome", "Oslo"], "exact"),
    ],
)
def test_the_default_metric_suits_the_answers(answers, metric):
    assert pick_metric(answers)[0] == metric


@given(st.text(), st.text().filter(str.strip), st.sampled_from(sorted(METRICS)))
def test_any_reply_can_be_graded(reply, answer, metric):
    answer = "{}" if metric == "schema" or flaw_of(metric, answer) else answer  # as a run checks
    score = grade(metric, reply, answer, labels_of([answer]))[0]
    gives_partial_credit = metric in ("f1", "json", "tool_calls")
    assert 0 <= score <= 1 if gives_partial_credit else score in (0, 1)


@given(st.integers(-(10**15), 10**15), st.sampled_from(["{}", "### {:,}", "\\boxed{{{}}}", "{}.0"]))
def test_a_number_equals_itself_however_it_is_written(number, form):
    assert grade("numeric", form.format(number), str(number), ())[0] == 1
    assert grade("numeric", form.format(number), str(number + 1), ())[0] == 0


SCHEMA = '{"type": "object", "required": ["age"], "properties": {"age": {"type": "integer"}}}'


@pytest.mark.parametrize(
    ("metric", "reply", "answer", "score", "feedback"),
    [
        ("f1", "The red fox.", "red fox ran", 2 / 3, "lacks: ran. The reply adds: the"),
        ("f1", "", "red", 0, "lacks: red"),
        ("choice", "A fox is no bird, so the answer is (C).", "c", 1, ""),
        ("choice", "B) Paris", "B", 1, ""),
        ("choice", "Answer: I think **D**", "D", 1, ""),
        ("choice", "Either (A) or (B).", "A", 0, "does not settle"),
        ("choice", "b", "A", 0, "chooses B"),
        ("regex", "Call 555-0100.", r"\d{3}-\d{4}", 1, ""),
        ("regex", "a" * 60 + "b", r"^(a|aa)+\1$", 0, "took too long"),
        (
            "json",
            '```json\n{"a": "X", "b": {"c": 2}}\n```',
            '{"a": "x", "b": {"c": 1}}',
            0.5,
            "b.c is 2",
        ),
        ("json", '{"a": 1}', '{"a": true, "b": null}', 0, "b is missing"),
        ("json", "{'a': 1}", '{"a": 1}', 0, "not JSON"),
        ("schema", '{"age": 3}', SCHEMA, 1, ""),
        ("schema", '{"age": "3"}', SCHEMA, 0, "At $.age: '3' is not of type 'integer'"),
    ],
)
def test_a_metric_says_what_was_wrong(metric, reply, answer, score, feedback):
    got, said = grade(metric, reply, answer, ())
    assert got == pytest.approx(score)
    assert feedback in said
    assert bool(said) == (score < 1)


@pytest.mark.parametrize(
    "reply",
    [
        "The answer is B. Option C is wrong.",
        "(B), since option A is false",
        "I pick option B.",
        "Option A fails, so the answer is option B.",
    ],
)
def test_a_choice_is_not_lost_by_explaining_the_others(reply):
    assert grade("choice", reply, "B", ()) == (1, "")


@pytest.mark.parametrize(
    ("reply", "stated"),
    [("<think>spam?</think>It is NOT SPAM.", "not spam"), ("timer or weather", None), ("", None)],
)
def test_a_reply_states_one_label_at_most(reply, stated):
    assert predicted_label(reply, LABELS) == stated
    assert expected_label("Timer.", LABELS) == "timer"
