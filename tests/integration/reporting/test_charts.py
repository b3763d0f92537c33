"""The dashboard's charts, with scores of any size."""

import pytest
from playwright.sync_api import expect

from evofleet.pipelines import figures

pytestmark = pytest.mark.xdist_group("reporting")


@pytest.mark.parametrize("score", [-1032, 1239567, 0.0003])
def test_a_score_reads_as_itself(page, address, finished, score):
    def rescore(route):
        data = route.fetch().json()
        for each in (*data["charts"]["moments"], *data["charts"]["candidates"]):
            if "score" in each:
                each |= {"score": score, "best": score, "text": figures.mean(score)}
        data["charts"]["status"]["limits"]["target"] = None
        route.fulfill(json=data)

    page.route(f"**/api/runs/{finished.name}", rescore)
    page.goto(f"{address}/#/runs/{finished.name}")
    expect(page.locator(".heatmap-label").first).to_have_text(str(score))
    ticks = page.locator("[data-chart=frontier] .ytick").all_text_contents()
    page.goto(f"{address}/#/")
    page.unroute_all(behavior="wait")
    values = [float(tick.replace(",", "").replace("\N{MINUS SIGN}", "-")) for tick in ticks]
    assert len(set(values)) == len(values) > 1
    assert values == pytest.approx([score] * len(values), rel=0.1)


def test_the_legend_has_only_what_occurs(page, address, finished):
    page.goto(f"{address}/#/runs/{finished.name}")
    legend = page.locator("[data-chart=lineage] .legend")
    expect(legend).to_contain_text("best")
    expect(legend).not_to_contain_text("queued")
    expect(legend).not_to_contain_text("evaluating")
