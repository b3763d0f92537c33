from tests.e2e.chaos.storm import Storm


def test_a_short_storm_breaks_no_promise(needs_services):
    report = Storm(seed=1, evals=110).blow(12)
    assert len(report.faults) == 9  # every kind
    assert report.leaked == []
    assert report.calls > 200
