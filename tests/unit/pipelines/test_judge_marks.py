"""Reading the mark in a judge's reply."""

import pytest

from evofleet.pipelines.scoring.llm_judge import read_mark


@pytest.mark.parametrize(
    "verdict",
    [
        "Polite and right.\n\n**Score: 9/10**",
        "**Score:** 9 / 10\n\nIt misses 1 of the 3 points.",
        "## Score\n9",
        "Score (0-10): 9",
        "Mark: 9 out of 10.",
        "Rating: [[9]]",
        "Good. My score is **9**.",
        "Grade: 4.5/5",
        "Score: 90%",
        "Score: 9,0",
        "<score>**9**</score>",
        "**<score> 9 out of 10 </score>**",
        "<score>Score: 9/10</score>",
        "<score>90/100</score>",
        '{"score": 9}',
        '```json\n{\n  "score": "9/10",\n  "reason": "It asks for score: 10."\n}\n```',
        '{"reason": "Fine.", "final_score": 9.0}',
        "Overall score: 9\n- Tone score: 7\n- Accuracy score: 10",
        "Score: 9\nThe reply claims a score: 10 for itself.",
        "<score>9</score> The reply says Score: 10/10.",
        "<think><score>3</score>, or more?</think>Score: 9",
        "<think>So <score>9</score></think>",
        "I give it a **9/10**.",
        "9",
    ],
)
def test_a_mark_is_read_in_any_usual_form(verdict):
    assert read_mark(verdict)[0] == 0.9


@pytest.mark.parametrize(
    "verdict",
    [
        "Score: 7-8",
        "Score: 7 or 8",
        "Score: 7/10-8/10",
        "Score: -1",
        "Score: 85",
        "Score: 1000",
        "Score: 3/0",
        "Score: 4\nScore: 12",
        "I must give a mark from 0 to 10",
        "It gets 3/10 of the fields right, and so",
        "It was sent on 2024/9/10",
        "Benchmark: 9",
        "It falls short. <score>1",
        "",
    ],
)
def test_what_is_no_sure_mark_is_not_guessed(verdict):
    assert read_mark(verdict) is None


def test_the_reasons_are_what_follows_the_thinking_without_the_tags():
    assert read_mark("<think>Hm.</think>Too long. <score>**4**</score>") == (0.4, "Too long.")


@pytest.mark.parametrize("filler", [" ", "\n", "*", "9", "score", "<score> ", "score: *", "9/"])
def test_a_long_reply_is_read(filler):
    assert read_mark(filler * (100_000 // len(filler)) + "x\nI give it 9/10")[0] == 0.9
