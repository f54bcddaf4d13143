"""Measuring two things side by side."""

import time
from collections.abc import Callable, Mapping
from statistics import median
from typing import NamedTuple


class Ratio(NamedTuple):
    work: str
    ours: float
    baseline: float
    unit: str


def in_turns(
    rivals: Mapping[str, Callable[[], object]],
    rounds: int,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """Each one's median seconds, after a warm-up. Taking turns gives all the same noise."""
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(1 + rounds):
        for name, work in rivals.items():
            began = clock()
            work()
            seconds[name].append(clock() - began)
    return {name: median(times[1:]) for name, times in seconds.items()}
