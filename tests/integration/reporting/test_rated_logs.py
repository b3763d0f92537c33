"""A run on logged replies with ratings and comments, and no right answers."""

import re

import pytest

import evofleet
from evofleet.testing import Response
from tests.support import ONCE

LOGS = [
    {"input": f"Question {n}?", "plan": "gold"}
    | (
        {"output": f"Curt {n}", "thumbs": "down", "feedback": f"Complaint {n}"}
        if n % 4 == 0
        else {"output": f"Kind {n}", "thumbs": "up", "feedback": ""}
    )
    for n in range(16)
]


def graded(text):
    return re.search(r"<reply>\n(.*)\n</reply>", text)[1]


@pytest.fixture
def models(serve):
    """A provider whose judge passes the replies that match `passes`, and what each role is sent."""

    def start(passes="Kind"):
        sent = {"task": [], "judge": [], "reflection": []}

        def script(request):
            text = "\n".join(request.texts)
            role = "judge" if "<reply>" in text else request.body["model"]
            sent[role].append(text)
            if role == "judge":
                return Response(f"**Score: {9 if re.match(passes, graded(text)) else 2}/10**")
            if role == "reflection":
                return Response("<prompt>Be kind.</prompt>")
            return Response("Kind, new" if "Be kind." in text else "Flat")

        return serve(script=script), sent

    return start


def test_logs_drive_a_run_with_no_more_options(run, models):
    provider, sent = models()
    statuses = []
    result = run(provider, prompt="Reply.", train=LOGS, val=None, progress=statuses.append, **ONCE)
    assert (result.metric, result.best.text) == ("rubric", "Be kind.")
    assert (result.seed.val.score, result.best.val.score) == pytest.approx((0.2, 0.9))
    assert any("default rubric" in note for note in result.notes)
    assert not any(re.search("Curt|Complaint", text) for text in sent["task"])
    labelled = r"rejected it, so it is not an answer to match.\n<logged_reply>\nCurt (\d+)\n"
    labelled += r"</logged_reply>\n<user_comment>\nComplaint \1\n</user_comment>"
    new = [text for text in sent["judge"] if graded(text) in ("Flat", "Kind, new")]
    for requests in (new, sent["reflection"]):
        text = "\n".join(requests)
        assert len(re.findall(labelled, text)) == text.count("Curt") == text.count("Complaint") > 0
    blind = [text for text in sent["judge"] if text not in new]
    assert all("plan: gold" in text and text.count(graded(text)) == 1 for text in blind)
    assert not any(re.search("thumbs|Complaint|In production", text) for text in blind)
    agreement = result.judge_agreement
    assert (agreement.share, agreement.n) == (1, len(blind))
    assert agreement.rejected == sum("Curt" in text for text in blind) > 0
    assert agreement.low == pytest.approx(agreement.n / (agreement.n + 1.96**2), abs=0.001)
    assert result.spend.judgements == len(sent["judge"])
    said = {note for status in statuses for note in status.notes if "judge agrees" in note}
    assert (len(said), result.warnings) == (1, [])


def test_a_judge_that_passes_everything_is_warned_of(run, models):
    result = run(models(passes="Kind|Curt")[0], prompt="Reply.", train=LOGS, val=None, **ONCE)
    assert result.judge_agreement.share > 0.7, "most replies were liked"
    assert result.warnings[0].startswith("The judge agrees poorly with the ratings: 50%")


def test_a_logged_reply_that_the_judge_refuses_costs_the_seed_no_row(run, models):
    provider, _ = models()
    usual = provider.script
    provider.script = lambda request: (
        Response("no", status=400) if "<reply>\nCurt" in request.texts[0] else usual(request)
    )
    result = run(provider, prompt="Reply.", train=LOGS, val=None, **ONCE)
    agreement = result.judge_agreement
    assert (result.seed.val.missing, agreement.rejected, agreement.share) == (0, 0, 1)
    assert result.warnings[0].startswith("The judge could not be checked against every rating")


def test_a_rejected_reply_is_no_few_shot_example_now_or_next_week(run, models):
    provider, sent = models()
    usual = provider.script

    def imitates(request):
        reply = usual(request)
        return Response("Kind, new") if len(request.texts) > 2 else reply

    provider.script = imitates
    given = {"val": None, "strategies": ["examples"], **ONCE}
    first = run(provider, prompt="Reply.", train=LOGS, **given)
    shown = [turn["content"] for turn in first.best.examples[1::2]]
    assert shown
    assert not any("Curt" in text for text in sent["task"])
    sent["task"].clear()
    rerated = [row | {"thumbs": "down"} if row["output"] == shown[0] else row for row in LOGS]
    run(provider, prompt=None, from_run=first.run, train=rerated, **given)
    assert sent["task"]
    assert not any(shown[0] in text.splitlines() for text in sent["task"])


def test_verify_reads_a_runs_logged_chats_as_the_run_did(run, models):
    provider, sent = models()
    chats = [
        {
            "messages": [
                {"role": "user", "content": row["input"]},
                {"role": "assistant", "content": row["output"]},
            ],
            "rating": row["thumbs"],
        }
        for row in LOGS
    ]
    result = run(provider, prompt="Reply.", train=chats, val=None, **ONCE)
    asked = set(sent["judge"])
    sent["judge"].clear()
    assert evofleet.verify(result.run, redis=run.url).gain.mean == pytest.approx(0.7)
    assert set(sent["judge"]) <= asked
    assert not any("<reference>" in text for text in asked)
