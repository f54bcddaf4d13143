"""A program written against one release works in every later one."""

import pytest
from promises import surface


@pytest.fixture(scope="module")
def current():
    return surface.current()


def listed(facts):
    return "".join(f"\n  {fact}" for fact in sorted(facts))


def test_nothing_public_is_removed_or_changed(current):
    if gone := surface.recorded() - current:
        pytest.fail(
            "We promise that a program written against a release works in every later one, and "
            f"these no longer hold:{listed(gone)}\n"
            "Keep the old form working beside the new one. See docs/contributing.md.",
            pytrace=False,
        )


def test_everything_public_is_recorded(current):
    if new := current - surface.recorded():
        pytest.fail(
            f"These are new, and a release will freeze them:{listed(new)}\n"
            f"If they are meant to be public, record them with: {surface.COMMAND}",
            pytrace=False,
        )


def test_recording_never_removes_a_line(tmp_path):
    path = tmp_path / "surface.txt"
    path.write_text("old\n")
    surface.record({"new"}, path)
    assert path.read_text() == "new\nold\n"
