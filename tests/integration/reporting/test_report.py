"""A report, in its three forms."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofleet.events import ArchiveUpdate, EvaluationEnd, Verdict
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.reporting.diffs import diff
from tests.integration.reporting.conftest import MARKUP, WORLD

pytestmark = pytest.mark.xdist_group("reporting")


def test_its_spend_is_what_the_provider_counted(finished):
    report, usage = finished.handle.report(), finished.usage
    task, reflection = report.spend
    assert (task.calls, reflection.calls) == (usage.task, usage.reflection)
    assert task.tokens + reflection.tokens == usage.input_tokens + usage.output_tokens
    assert task.cost + reflection.cost == pytest.approx(report.result.spend.cost)
    assert task.tokens < task.cost * 1e6 < 2 * task.tokens
    assert 10 * reflection.tokens < reflection.cost * 1e6 < 20 * reflection.tokens
    speedup = report.health[-1].figure
    assert speedup * report.result.spend.seconds >= usage.busy_seconds * 0.95


def test_its_figures_agree_with_each_other(finished, cli):
    report = finished.handle.report()
    result, changes = report.result, report.changes
    assert cli("report", finished.name, "--json") == report.model_dump(mode="json")
    assert result.best == finished.result.best
    assert (changes.fixed.count - changes.broken.count) / 20 == pytest.approx(result.gain.mean)
    assert changes.failing.count + changes.broken.count == round(20 * (1 - result.best.test.score))
    assert "".join(e.text for e in report.diff if e.kind != "removed") == result.best.text
    on_val = result.best.val.score - result.seed.val.score
    assert sum(each.gain for each in report.yields) == pytest.approx(on_val)
    assert report.gain_per_second * report.seconds_to_best == pytest.approx(on_val)
    heard = finished.heard
    last = {e.candidate: e.kind for e in heard if isinstance(e, Verdict | ArchiveUpdate)}
    scored = {(e.candidate, e.row) for e in heard if isinstance(e, EvaluationEnd)}
    pruned = [
        kind == "pruning" and any((child, f"val:{n}") not in scored for n in range(WORLD.val))
        for child, kind in last.items()
        if child != result.seed.id and kind in ("pruning", "archive_update")
    ]
    assert report.health[0].figure == pytest.approx(sum(pruned) / len(pruned))
    assert [check.bar for check in report.health] == [0.6, 0.2, 0, 0, 10]


def test_the_terminal_and_the_page_show_text_as_text(finished, cli, tmp_path):
    shown = cli("report", finished.name).stdout
    assert "Gain: +" in shown
    assert "Hypervolume rising" in shown
    cli("report", finished.name, "--html", str(tmp_path / "report.html"))
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page
    serving = f"1,000 calls take {finished.result.seed.tokens_per_1000:,} tokens and $"
    assert serving in shown
    assert serving in page
    assert not [part for part in (MARKUP, "<script", "<img", "<link", "url(") if part in page]


_TEXTS = st.lists(st.sampled_from(["One. ", "Two.\n", "  if x:\n", "Four"])).map("".join)


@given(_TEXTS, _TEXTS)
def test_a_diff_holds_both_texts(before, after):
    edits = diff(Candidate.of(before), Candidate.of(after))
    assert "".join(e.text for e in edits if e.kind != "removed") == after
    assert "".join(e.text for e in edits if e.kind != "added").split() == before.split()
