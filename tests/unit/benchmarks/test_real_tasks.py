"""The real tasks' scorers, the cap on replies and the file exchange, with no model."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from unittest.mock import Mock

import numpy as np
import pytest

from benchmarks.real_tasks import banking, circles, edits, exchange, prompt, results, run_gepa
from benchmarks.real_tasks.reflection import Reflection, model_of
from benchmarks.real_tasks.task import Outcome, Task

GRID = [[(i % 8 + 0.5) / 8, (i // 8 + 0.5) / 8, 1 / 16] for i in range(26)]  # they touch exactly


def test_the_seed_program_scores_its_radii():
    assert circles.evaluate(circles.SEED, {}).score == pytest.approx(0.962)


def test_circles_may_touch_each_other_and_the_square():
    assert circles.sum_of_radii(f"searching\n{json.dumps(GRID)}\n") == 26 / 16


@pytest.mark.parametrize(
    ("packing", "reason"),
    [
        (GRID[1:], "25 circles"),
        ([[1 / 16 + 1e-12, 1 / 16, 1 / 16], *GRID[1:]], "0 and 1 overlap"),
        ([[0.5, 0.9, 0.1 + 1e-12], *GRID[1:]], "0 leaves the square"),
        ([[0.5, 0.9, -0.01], *GRID[1:]], "negative"),
        ([[float("nan"), 0.9, 0.01], *GRID[1:]], "not finite"),
        (2.7, "not a JSON list"),
    ],
)
def test_an_invalid_packing_is_refused(packing, reason):
    with pytest.raises(ValueError, match=reason):
        circles.sum_of_radii(json.dumps(packing))


@pytest.mark.parametrize(
    ("ending", "reason"), [("1 / 0", "ZeroDivisionError"), ("while True: pass", "CPU seconds")]
)
def test_a_program_that_fails_after_printing_scores_zero(ending, reason):
    outcome = circles.evaluate(f"print({GRID}, flush=True)\n{ending}", {}, cpu_seconds=0.5)
    assert outcome.score == 0
    assert reason in outcome.feedback


def test_a_program_that_sleeps_is_ended(monkeypatch):
    monkeypatch.setattr(circles, "WALL_SECONDS", 0.1)
    assert "did not end" in circles.evaluate("import time; time.sleep(60)", {}).feedback


@pytest.mark.parametrize(
    ("text", "score", "feedback"),
    [
        ('{"a": "x", "b": "y"}', 1, "Predicted a (cosine 0.800), expected a"),
        ('{"a": "y", "b": "x"}', 0, "Predicted b (cosine 0.800), expected a (cosine 0.600)"),
        ('{"a": "x", "c": "y"}', 0, "Missing: ['b']. Unknown: ['c']"),
        ('{"a": ["x"], "b": "y"}', 0, "not strings: ['a']"),
        ('{"a": "x",', 0, "not valid JSON"),
        ("[]", 0, "not a JSON object"),
    ],
)
def test_a_message_gets_the_label_of_the_nearest_description(text, score, feedback):
    vectors = {"x": [1, 0], "y": [0, 1], "message": [0.8, 0.6]}
    classifier = banking.Classifier(("a", "b"), lambda text: np.array(vectors[text]))
    outcome = classifier(text, {"text": "message", "label": "a"})
    assert outcome.score == score
    assert feedback in outcome.feedback


@pytest.mark.parametrize(
    ("output", "answer", "score"),
    [(" Timer.", "timer", 1), ("timer or recipe", "timer", 0), ("So #### 4", "2+2\n#### 4", 1)],
)
def test_a_reply_must_be_the_answer(output, answer, score):
    assert prompt.metric(output, {"answer": answer})[0] == score


def test_the_cap_holds_for_concurrent_requests(tmp_path):
    release = Event()

    def model(messages):
        release.wait(10)
        return messages[0]["content"].upper()

    reflection = Reflection(model, 3, tmp_path)
    with ThreadPoolExecutor(8) as pool:
        asked = [pool.submit(reflection, letter) for letter in "abcdefgh"]
        time.sleep(0.05)
        assert not any(each.done() for each in asked)
        release.set()
    assert sum(bool(each.result()) for each in asked) == reflection.used == 3
    for place in ("001", "002", "003"):
        request = (tmp_path / f"{place}.request.txt").read_text()
        assert (tmp_path / f"{place}.reply.txt").read_text() == request.upper()


def test_a_failed_call_uses_no_reply(tmp_path):
    reflection = Reflection(Mock(side_effect=[OSError, "reply"]), 1, tmp_path)
    with pytest.raises(OSError):  # noqa: PT011
        reflection("request")
    assert [reflection("request"), reflection("request")] == ["reply", ""]


def test_a_model_may_be_a_function():
    assert model_of("benchmarks.real_tasks.exchange:ask") is exchange.ask


def test_the_exchange_gives_each_request_its_whole_reply(tmp_path, monkeypatch):
    monkeypatch.setenv("REAL_TASKS_EXCHANGE", str(tmp_path))
    with ThreadPoolExecutor(3) as pool:
        asked = [pool.submit(exchange.ask, [{"content": text}], 0.5, 20) for text in "abc"]
        while len(requests := list(tmp_path.glob("*.request.txt"))) < 3:
            time.sleep(0.01)
        for pause, copies in ((0, 0), (0.6, 1), (0.1, 2)):  # empty, then partial, then whole
            time.sleep(pause)
            for request in requests:
                reply = request.with_name(request.name.replace("request", "reply"))
                reply.write_text(request.read_text() * copies)
    assert [each.result() for each in asked] == ["aa", "bb", "cc"]


def test_the_exchange_gives_up(tmp_path, monkeypatch):
    monkeypatch.setenv("REAL_TASKS_EXCHANGE", str(tmp_path))
    with pytest.raises(TimeoutError):
        exchange.ask([{"content": "a"}], settle=0.01, patience=0.02)


def test_gepa_scores_its_last_reply_and_stops_at_the_cap(tmp_path):
    task = Task("length", "x", "Be long.", "", lambda text, row: Outcome(len(text), ""))
    model = Mock(side_effect=[f"```\n{'x' * length}\n```" for length in (2, 3, 4, 5)])
    finish = run_gepa.run(task, Reflection(model, 3, tmp_path), {}, tmp_path)
    scores = results.scored(task, finish)
    assert [scores[name]["test"] for name in ("seed", "first_round", "best")] == [1, 2, 4]


def test_only_requests_for_edits_are_counted_and_one_that_fails_has_no_child(tmp_path):
    edit = "<<<<<<< SEARCH\n{}\n=======\nnew\n>>>>>>> REPLACE".format
    (folder := tmp_path / "replies").mkdir()
    for n, (form, reply) in enumerate([(edit(""), "old"), (edit(""), "gone"), ("", "old")]):
        (folder / f"{n}.request.txt").write_text(f"<current>\nan old one\n</current>\n{form}")
        (folder / f"{n}.reply.txt").write_text(edit(reply))
    assert [each.child for each in edits.answered([tmp_path])] == ["an new one", None]


def test_the_interval_is_paired():
    low, high = results.paired_interval([1] * 60 + [0] * 40, [1] * 50 + [0] * 50)
    assert (low, high) == pytest.approx((0.034, 0.162), abs=0.001)
