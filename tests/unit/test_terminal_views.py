"""What the terminal says of given records."""

import pytest

from evofleet.cli.report.views import _show_changes
from evofleet.cli.runs.checks import _detectable_text
from evofleet.client.dry_run import Detectable
from evofleet.pipelines.reporting.schemas.report import Attempt, Changes, RowChange, Rows


def test_a_row_with_nothing_to_quote_is_counted_and_not_listed(capsys):
    def rows(*feedbacks):
        attempts = [Attempt(output="", score=0.5, feedback=text) for text in feedbacks]
        first = [
            RowChange(row="val:0", input="", expected=None, before=None, after=a) for a in attempts
        ]
        return Rows(count=len(first), first=first)

    _show_changes(Changes(rows=3, fixed=rows(), broken=rows(""), failing=rows("", "Slow.")), "row")
    assert capsys.readouterr().out.strip().splitlines() == [
        "Of 3 rows: 0 fixed, 1 broken, 2 still failing.",
        "Fell short: feedback 'Slow.'",
    ]


@pytest.mark.parametrize(
    ("n", "smallest", "typical", "ending"),
    [
        (2, None, None, "too few rows to show a gain in a pass rate."),
        (4, 1, 1, "too few rows to show a gain in a pass rate."),
        (8, 0.625, 0.625, "is 0.625 if no row gets worse."),
        (12, 0.9, None, "If 1 in 20 does, there are too few rows to show any."),
        (100, 0.06, 0.09, "is 0.060 if no row gets worse, and 0.090 if 1 in 20 does."),
    ],
)
def test_a_dry_run_says_what_the_rows_can_show(n, smallest, typical, ending):
    on_test, on_val = (
        _detectable_text(Detectable(on=on, n=n, smallest=smallest, typical=typical))
        for on in ("test", "val")
    )
    assert on_test.endswith(ending)
    assert f"{ending} Give --test rows" in on_val
