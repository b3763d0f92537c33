"""Whole runs on a rare class: set-level metrics, the warning, and must-pass rows."""

from collections import Counter

import pytest

from benchmarks.virtual import run_with_models
from evofleet import BadInput
from evofleet.infra.models.failures import CallFailed

GATES = ["sequential", "parent"]
# For each prompt, the rows on which it says "fraud". Rows below 5 are fraud.
FLAGS = {
    "Seed.": {*range(15)},
    "Never.": set(),
    "Sharper.": {*range(11)},
    "Misses one.": {*range(1, 5)},
}


def rows(split, must_pass=()):
    return [
        {"input": f"{split} {n}", "answer": "ok" if n >= 5 else "fraud"}
        | ({"must_pass": True} if n in must_pass else {})
        for n in range(100)
    ]


def search(children, seed="Seed.", outages=None, **options):
    """Return a run whose reflection writes these children in turn, and its requests."""
    written, asked = iter(children), []

    def answer(request):
        first, last = request.messages[0]["content"], request.messages[-1]["content"]
        if request.kind == "reflection":
            asked.append(first)
            return f"<prompt>{next(written, seed)}</prompt>", 9, 9, 30
        if outages and outages[first, last] > 0:
            outages[first, last] -= 1
            raise CallFailed("transient", "503")
        return "fraud" if int(last.split()[1]) in FLAGS[first] else "ok", 9, 9, 1

    usual = {"prompt": seed, "train": rows("train"), "val": rows("val"), "max_rounds": 6}
    models = {"task_model": "openai/task", "reflection_model": "openai/reflection"}
    run = run_with_models(usual | models | {"strategies": ["reflection"]} | options, answer, 32)
    return run, asked


def test_accuracy_prefers_to_ignore_a_rare_class_and_warns_of_it():
    result = search(["Never."])[0].result
    assert (result.best.text, result.best.val.score) == ("Never.", 0.95)
    assert result.best.classes.confusion == {"fraud": {"ok": 5}, "ok": {"ok": 95}}
    assert any("'fraud' from 1.00 to 0.00 on 5 rows" in each for each in result.warnings)


def test_a_metric_of_the_users_gets_the_same_warning():
    result = search(["Never."], metric=lambda reply, row: reply == row["answer"])[0].result
    assert any("'fraud' from 1.00 to 0.00" in each for each in result.warnings)


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize(
    ("metric", "seed", "best"),
    [
        ("macro_f1", (10 / 20 + 170 / 180) / 2, (10 / 16 + 178 / 184) / 2),
        ("balanced_accuracy", (1 + 85 / 95) / 2, (1 + 89 / 95) / 2),
        ("Precision=FRAUD", 5 / 15, 5 / 11),
    ],
)
def test_a_set_metric_chooses_the_best_and_gives_the_gain(gate, metric, seed, best):
    run, asked = search(["Never.", "Sharper."], metric=metric, gate=gate)
    result = run.result
    assert (result.best.text, result.metric) == ("Sharper.", metric.lower())
    assert (result.seed.val.score, result.best.val.score) == pytest.approx((seed, best))
    assert result.gain.low < result.gain.mean == pytest.approx(best - seed)
    assert not any("much worse" in each for each in result.warnings)
    assert f"judged by {metric.lower()}" in asked[-1]
    assert any("- 'fraud': recall 1.00" in text for text in asked)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"metric": "f1=frod"}, "have fraud, ok"), ({"metric": "macro_f1", "samples": 2}, "samples")],
)
def test_a_set_metric_that_cannot_work_is_refused(options, message):
    with pytest.raises(BadInput, match=message):
        search([], **options)


@pytest.mark.parametrize("ladder", [{}, {"gate": "parent"}, {"ladder": "none"}])
@pytest.mark.parametrize("split", ["train", "val"])
def test_a_higher_score_that_breaks_a_must_pass_row_never_wins(ladder, split):
    run, asked = search(["Misses one.", "Sharper."], **{split: rows(split, [0])}, **ladder)
    assert (run.result.best.text, run.result.best.must_pass_failures) == ("Sharper.", 0)
    if "ladder" not in ladder:
        (broke,) = (c for c in run.state.population.by_id.values() if "Misses" in c.content.text)
        assert (broke.status, broke.rung, broke.verdict.by) == ("pruned", 0, "must_pass")
        assert any(f"'{split} 0'. Feedback: This row must pass" in text for text in asked)


@pytest.mark.parametrize("gate", GATES)
def test_where_the_seed_fails_one_a_lower_score_that_passes_wins(gate):
    options = {"val": rows("val", [0]), "gate": gate, "target": 0.9}
    run, asked = search(["Sharper."], "Misses one.", **options)
    assert (run.result.best.text, run.result.seed.must_pass_failures) == ("Sharper.", 1)
    assert run.result.gain.mean == pytest.approx(-0.05)
    assert any("The seed fails 1 of 1 must-pass row" in each for each in run.result.warnings)
    first_case = asked[0].split("<case>")[1]
    assert "Input: val 0" in first_case
    assert "This row must pass" in first_case


def test_where_nothing_passes_the_result_says_so():
    result = search(["Never."], "Misses one.", val=rows("val", [0]))[0].result
    assert (result.best.text, result.best.must_pass_failures) == ("Misses one.", 1)
    assert any("The best still fails 1" in each for each in result.warnings)


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize("unlucky", ["Seed.", "Sharper."])
def test_an_outage_on_a_must_pass_row_neither_excuses_nor_blames(gate, unlucky):
    outages = Counter({(unlucky, "train 0"): 8})
    options = {"train": rows("train", [0]), "gate": gate}
    result = search(["Misses one.", "Sharper."], outages=outages, **options)[0].result
    assert (result.best.text, result.best.must_pass_failures) == ("Sharper.", 0)
    assert not any("must-pass" in each for each in result.warnings)


@pytest.mark.parametrize("reply", ["A", "glass"])
def test_an_option_is_the_same_prediction_by_its_letter_and_by_its_text(reply):
    data = [{"input": f"{n}?", "choices": ["glass", "wool"], "answer": n % 2} for n in range(20)]
    options = {"prompt": "Pick.", "train": data[:10], "val": data[10:], "max_rounds": 1}
    options |= {"task_model": "openai/task", "metric": "precision=A"}
    assert run_with_models(options, lambda _: (reply, 9, 9, 1), 32).result.seed.val.score == 0.5


def test_a_set_metric_refuses_rows_with_several_answers():
    data = [{"input": f"row {n}", "answer": ["spam", "junk"]} for n in range(20)]
    with pytest.raises(BadInput, match="one answer for each row"):
        search([], train=data, val=None, metric="macro_f1")
