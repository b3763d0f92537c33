from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.state.archive import Archive
from evofleet.pipelines.state.candidate_state import CandidateState
from tests.unit.builders import entry, outcomes


def archive_of(**scores):
    archive = Archive()
    archive.rows = first_rows("val", 4)
    for text, row_scores in scores.items():
        candidate = CandidateState(
            entry(text), archive.candidates[0] if archive.candidates else None, {0}
        )
        for row, outcome in outcomes(row_scores).items():
            candidate.add(row, outcome)
        archive.add(candidate)
    return archive


def text(candidate):
    return candidate.content.text


def test_the_example_frontier_keeps_a_specialist_and_drops_the_dominated():
    archive = archive_of(seed=[1, 0, 0, 0], broad=[1, 1, 1, 0], specialist=[0, 0, 0, 1])
    frontier = archive.example_frontier()
    assert {text(candidate): leads for candidate, leads in frontier.items()} == {
        "broad": 3,
        "specialist": 1,
    }


def test_the_length_frontier_keeps_those_that_beat_every_shorter_one():
    archive = archive_of(a=[1, 0, 0, 0], bb=[1, 0, 0, 0], ccc=[1, 1, 1, 0], dddd=[1, 1, 0, 0])
    assert list(map(text, archive.length_frontier())) == ["a", "ccc"]


def test_a_tie_goes_to_the_seed():
    assert text(archive_of(the_seed=[1, 0, 0, 0], b=[0, 1, 0, 0]).best) == "the_seed"


def test_the_providers_failures_win_nothing():
    assert text(archive_of(seed=[1, 1, "503", "503"], child=[1, 0, 1, 1]).best) == "seed"
    assert text(archive_of(seed=[1, 0, "503", "503"], child=[1, 1, 0, 0]).best) == "child"
    assert text(archive_of(seed=[0, 1, 1, 0], child=[1, "503", "503", "503"]).best) == "seed"


def test_the_providers_failures_lose_nothing():
    archive = archive_of(seed=[1, 1, 1, 0], child=[1, 1, "503", 1])
    assert (text(archive.best), archive.quality(archive.best)) == ("child", 1)
