import pytest

from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.scoring.metric_selection import fitting_metric, pick_metric
from evofleet.pipelines.scoring.metrics import METRICS, grade, predicted_label

LABELS = ("True", "False", "yes", "no", "spam", "ham", "card_arrival", "3.1", "3.10")
METALS = ("glass", "wool", "copper")


@pytest.mark.parametrize(
    ("reply", "stated"),
    [
        ("The left side is True and the right is False. So the answer is True.", "True"),
        ("The answer is True. Wait, that is wrong. The answer is **False**.", "False"),
        ("Final answer: True\n\nWithout the negation, the answer would be False.", "True"),
        ("The final answer is True. No, I misread it: the answer is False.", "False"),
        ("It might be ham.\n\n**Final Answer**\n\nspam", "spam"),
        ("**Category:** spam\nIt is unlike ham.", "spam"),
        ("Unlike ham, it sells pills. I would classify this email as spam.", "spam"),
        ('{"why": "ham has no links", "label": "spam"}', "spam"),
        ("True and False give \\boxed{\\text{False}}", "False"),
        ("The answer is spam, not ham.", "spam"),
        ("The answer is not spam but ham.", "ham"),
        ("Yes, because he says no.", "yes"),
        ("There is no doubt that it is so: yes.", "yes"),
        ("spam\n\nA ham message would have a greeting.", "spam"),
        ("Ham has a greeting and spam has none. Therefore this is spam.", "spam"),
        ("Ham has a greeting, and this is **spam** for sure.", "spam"),
        ("This email is spam. A ham one has a greeting.", "spam"),
        ("It asks about card arrival.", "card_arrival"),
        ("It came in 3.10.", "3.10"),
        ("The answer is yes.\n\nQ: Is ice hot?\nA: The answer is no.", "yes"),
        ("The answer is spam or ham.", None),
        ("spam, ham", None),
        ("spam\nham", None),
        ("- spam\n- ham", None),
        ("**spam** or **ham**", None),
        ("This is not spam.", None),
        ("I have no idea.", None),
    ],
)
def test_the_label_metric_accepts_the_stated_label_and_no_other(reply, stated):
    assert predicted_label(reply, LABELS) == stated
    right = [name for name in LABELS if grade("label", reply, name, LABELS)[0]]
    assert right == ([stated] if stated else [])


@pytest.mark.parametrize(
    ("metric", "reply", "right", "wrong"),
    [
        ("numeric", "The answer is 12, since each of the 4 crates holds 3.", "12", "3"),
        ("numeric", "The answer is 4 * 3 = 12.", "12", "4"),
        ("numeric", "**Answer:** $1,200 for 3 months", "1200", "3"),
        ("numeric", "12\n\nEach of the 4 crates holds 3.", "12", "3"),
        ("numeric", "She has **12 apples** after 3 days.", "12", "3"),
        ("numeric", "She has 12, because 4 crates hold 3.", "12", "3"),
        ("numeric", "She has 12 apples (4 crates of 3).", "12", "3"),
        ("numeric", "The answer is 12. The answer is correct for all 3.", "12", "3"),
        ("numeric", '{"answer": 12, "steps": 3}', "12", "3"),
        ("numeric", "\\boxed{42}", "042", "420"),
        ("numeric", "\\boxed{2^{10}}", "1024", "10"),
        ("numeric", "\\boxed{1\\frac{1}{2}}", "1.5", "5.5"),
        ("numeric", "0.3333333333333334", "1/3", "0.3333"),
        ("numeric", "The answer is N/A.", "n/a", "0"),
        ("math", "So it is $\\boxed{\\sqrt{45}}$.", "3\\sqrt{5}", "3"),
        ("math", "The answer is 3*sqrt(5).", "3\\sqrt{5}", "5"),
        ("math", "The final answer is $\\frac{\\pi}{2}$. I hope so.", "\\pi/2", "2"),
        ("math", "We expand, and get $1 + 2x + x^2$.", "(x+1)^2", "x^2"),
        ("math", "\\boxed{(3, \\pi/2)}", "\\left( 3, \\frac{\\pi}{2} \\right)", "(\\pi/2, 3)"),
        ("math", "The roots are $\\boxed{-2}$ and $\\boxed{1}$.", "1,-2", "1"),
        ("math", "\\boxed{\\text{Evelyn}}", "Evelyn", "Carla"),
        ("math", "\\boxed{90}", "So it is $\\boxed{90^\\circ}$.", "45^\\circ"),
        ("math", "There are 16 ways.", "16", "4"),
        ("math", "\\boxed{2x + 3y = 5}", "3y + 2x = 5", "x - y = 5"),
        ("choice", "(A) is tempting. The correct option is **C. copper**", "C", "A"),
        ("choice", "B. Wool, unlike (C), is soft.", "(B)", "(C)"),
        ("choice", "The answer is (K).", "(K)", "(A)"),
        ("choice", "Answer: b", "B", "A"),
        ("exact", "Rome is not in France, so the answer is Paris.", "Paris", "Rome"),
        ("exact", 'Answer: "St. Louis", since it has the arch.', "St. Louis", "arch"),
        ("exact", "The stack is [ [. So the answer is ] ].", "] ]", "]"),
        ("contains", "Not Rome. The answer is the city of Paris.", "Paris", "Rome"),
        ("f1", "It is no dog. The answer is red fox.", "red fox", "dog"),
        ("regex", "Not 555. The answer is 12.", r"^\d\d$", r"\d{3}"),
        ("regex", "Not 555.\nAnswer: 12", r"Answer: \d+", "555"),
        ("json", 'Here is my reading: {"a": 1}. See [2].', '{"a": 1}', '{"a": 2}'),
        ("json", 'A draft: {"a": 2}\nFixed:\n```json\n{"a": 1}\n```', '{"a": 1}', '{"a": 2}'),
        ("json", 'Answer: {"a": 1}\n\nAnd not {"a": 2}', '{"a": 1}', '{"a": 2}'),
        ("schema", 'Here is my reading:\n{"a": 1}', '{"required": ["a"]}', '{"required": ["b"]}'),
    ],
)
def test_a_stated_answer_wins(metric, reply, right, wrong):
    assert grade(metric, reply, right, ()) == (1, "")
    assert grade(metric, reply, wrong, ())[0] == 0


@pytest.mark.parametrize(
    ("metric", "reply", "answer"),
    [
        ("numeric", "The answer is 3 or 4.", "3"),
        ("numeric", "The answer is 3 or 4.", "4"),
        ("choice", "The answer is (A) or (B).", "A"),
        ("choice", "The answer is A dog's nose.", "A"),
        ("choice", "A. glass\nB. wool\nC. copper", "A"),
        ("choice", "A. glass\nB. wool\nC. copper", "C"),
        ("json", 'Here: {"b": {"a": 1}, "c": ', '{"a": 1}'),
    ],
)
def test_a_reply_that_settles_on_nothing_scores_0(metric, reply, answer):
    assert grade(metric, reply, answer, ())[0] == 0


@pytest.mark.parametrize(
    "reply", ["C", "Copper.", "Glass is brittle, so the answer is copper.", "It must be copper."]
)
def test_an_options_letter_or_its_text_is_right(reply):
    assert [grade("choice", reply, each, (), choices=METALS)[0] for each in "ABC"] == [0, 0, 1]


@pytest.mark.parametrize("metric", ["exact", "contains", "f1", "label"])
def test_any_alias_is_right(metric):
    labels, replies = ("sodium", "natrium", "iron"), ("Sodium", "Natrium", "Iron")
    scores = [grade(metric, each, "sodium", labels, aliases=("natrium",))[0] for each in replies]
    assert scores == [1, 1, 0]


@pytest.mark.parametrize(
    ("answers", "metric", "odd"),
    [
        (["204", "317", "042"], "numeric", []),
        (["16", "3\\sqrt{5}"], "math", []),
        (["3.1", "3.10", "3.9"], "label", []),
        (["5", "5.0", "2.5", "7"], "numeric", []),
        (["1", "n/a", "3", "4"], "numeric", [1]),
        (["(A)", "(K)", "(R)"], "choice", []),
        (["2020-01-05", "2020-05-01", "555-0100"], "exact", []),
        (["] ]", "] ]", "] ] >", "] ] >"], "exact", []),
    ],
)
def test_the_default_metric_is_that_of_the_answers_kind(answers, metric, odd):
    pick = pick_metric(answers)
    assert (pick.metric, list(pick.odd)) == (metric, odd)


def test_a_label_may_hold_the_answer_tags():
    labels = ("<answer>yes</answer>", "<answer>no</answer>")
    assert predicted_label("I see. <answer>no</answer>", labels) == labels[1]
    assert predicted_label("no", labels) is None


def test_a_metric_fits_only_replies_that_tell_the_answers_apart():
    rows = [Example(id="", input="", answer=each, row="{}") for each in METALS]
    assert fitting_metric([(row, f"I see {row.answer} here") for row in rows])[0] == "contains"
    assert fitting_metric([(row, " ".join(METALS)) for row in rows]) is None


@pytest.mark.parametrize("metric", [name for name in METRICS if name != "tool_calls"])
@pytest.mark.parametrize("piece", ["answer is ", "\\boxed{", '{"a":', "[", " ", "1", "\\(", "not "])
def test_a_reply_that_repeats_itself_is_graded(metric, piece):
    answer = '{"required": ["b"]}' if metric in ("json", "schema") else "7"
    reply = f"x{piece * (100_000 // len(piece))}x"
    assert grade(metric, reply, answer, LABELS, equal=str.__eq__)[0] == 0


@pytest.mark.parametrize(
    ("reply", "picked"),
    [
        ("I think D", "D"),
        ("Hard to say. I'd go with B, because it is warm.", "B"),
        ("A good choice here is C.", "C"),
        ("A. Paris is wrong. B. Rome is right.", "B"),
        ("I think B is wrong.", ""),
        ("I think A or B", ""),
        ("I do not think D", ""),
        ("A bad choice here is C.", ""),
        ("I think C. I think D.", ""),
    ],
)
def test_a_letter_may_be_picked_in_plain_words(reply, picked):
    assert "".join(each for each in "ABCD" if grade("choice", reply, each, ())[0]) == picked


@pytest.mark.parametrize(("given", "score"), [("52_6", 0), ("52_{16}", 0), ("52_{8}", 1)])
def test_a_numeral_in_another_base_is_wrong(given, score):
    assert grade("math", rf"\boxed{{{given}}}", r"\boxed{52_8}", ())[0] == score
