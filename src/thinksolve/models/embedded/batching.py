"""Choosing which waiting requests the engine runs together."""

from concurrent.futures import Future
from dataclasses import dataclass, field

from thinksolve.models.backend import Sampling
from thinksolve.records import Reply

MAX_SEQUENCES = 64
# Each sequence has its own attention cache. This many numbers a layer keeps a batch's memory low.
MAX_CACHE = 3072 * 2048
# A batch reads the excess of its longer prompts one slow token at a time.
MAX_LENGTH_GAP = 16
# The engine sorts the whole vocabulary at each step unless it is given a top-k.
DEFAULT_TOP_K = 50


@dataclass(eq=False)
class Job:
    prompt: list[int]
    sampling: Sampling
    max_tokens: int
    stop: tuple[str, ...]
    reply: Future[Reply] = field(default_factory=Future)
    output: list[int] = field(default_factory=list)

    @property
    def decoding(self) -> tuple[float, int, float]:
        """Temperature, top-k and top-p, which a batch must share."""
        sampling = self.sampling
        if not sampling.temperature:
            return 1.0, 1, 1.0
        return sampling.temperature, sampling.top_k or DEFAULT_TOP_K, sampling.top_p or 1.0


Batch = list[list[Job]]
"""For each prompt its samples, equally many for every prompt."""


def next_batch(waiting: list[Job], cache_width: int) -> Batch:
    """The samples of the oldest prompt, and of those that can run beside it at little cost."""
    oldest = waiting[0]
    is_greedy = oldest.decoding[1] == 1
    by_prompt: dict[object, list[Job]] = {}
    for job in waiting:
        if job.decoding == oldest.decoding:
            # The engine draws several samples of one prompt only when it is sampling.
            by_prompt.setdefault(job if is_greedy else tuple(job.prompt), []).append(job)
    room = max(1, min(MAX_SEQUENCES, MAX_CACHE // cache_width // len(oldest.prompt)))
    count = len(next(iter(by_prompt.values())))
    if count >= room:
        return [next(iter(by_prompt.values()))[:room]]

    def gap(samples: list[Job]) -> int:
        return abs(len(samples[0].prompt) - len(oldest.prompt))

    alike = [
        samples
        for samples in by_prompt.values()
        if len(samples) == count and gap(samples) <= MAX_LENGTH_GAP
    ]
    return sorted(alike, key=gap)[: room // count]
