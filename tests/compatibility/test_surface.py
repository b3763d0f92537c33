"""The public surface only grows, and only on purpose. `surface.txt` began as that of 0.1.0."""

import pytest

from tests.compatibility.surface import APPEND, append, held, surface


@pytest.fixture(scope="module")
def now():
    return surface()


def test_nothing_public_is_removed_or_changed(now):
    if lost := sorted(held() - now):
        pytest.fail("\n".join(["Users rely on these. Bring them back:", *lost]))


def test_whatever_becomes_public_is_in_the_snapshot(now):
    if new := sorted(now - held()):
        pytest.fail("\n".join([f"If these are to stay public for good, run `{APPEND}`:", *new]))


def test_appending_to_the_snapshot_removes_no_line(tmp_path):
    snapshot = tmp_path / "surface.txt"
    snapshot.write_text("command evofleet old\n")
    append({"command evofleet new"}, snapshot)
    assert snapshot.read_text() == "command evofleet new\ncommand evofleet old\n"
