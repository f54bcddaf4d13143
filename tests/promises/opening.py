"""What the tests of the samples share."""

import json


def opens(name):
    """Run a test with each version of this format as its `sample`."""

    def mark(test):
        test.format = name
        return test

    return mark


def read_json(path):
    return json.loads(path.read_bytes())


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def assert_whole(opened, stored, place="the sample"):
    """Every stored value is there. Fields may have been added, and the format raised."""
    if hasattr(opened, "model_dump"):
        opened = opened.model_dump(mode="json")
    if isinstance(stored, dict):
        for key in stored.keys() - {"format"}:
            assert key in opened, f"{place} has lost '{key}'"
            assert_whole(opened[key], stored[key], f"{place}.{key}")
    elif isinstance(stored, list):
        assert len(opened) == len(stored), f"{place} has another length"
        for index, pair in enumerate(zip(opened, stored, strict=True)):
            assert_whole(*pair, f"{place}[{index}]")
    else:
        assert opened == stored, f"{place} has changed"
