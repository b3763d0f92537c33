"""What the terminal says of given records."""

from evofleet.cli.report.views import _show_changes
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
        "Of 3 rows, 0 got better and 1 got worse. In all, 3 fell short.",
        "Fell short: feedback 'Slow.'",
    ]
