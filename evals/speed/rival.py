"""Ten samples and a vote, beside DSPy 3.5, which you install yourself."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from client import LATENCY, asked, checked
from mock_server import mock_server
from timing import Ratio, in_turns

from thinksolve import Policy, build_graph

SAMPLES = 10


def dspy_vote(folder: Path) -> Iterator[Ratio]:
    """Both send ten requests. With no latency, only their own time is left."""
    os.environ |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "DSPY_CACHEDIR": str(folder)}
    for latency, rounds in ((LATENCY, 5), (0, 30)):
        with mock_server(latency) as url:
            seconds = _race(url, rounds)
        ours = seconds.pop("ours")
        for way, theirs in seconds.items():
            yield Ratio(f"A vote at {latency:g} s a call, DSPy {way}", ours, theirs, "s")


def _race(url: str, rounds: int) -> dict[str, float]:
    """DSPy sends the requests of `n` one after another, so it is also given threads."""
    import dspy

    solver = dspy.Predict("question -> working, answer", temperature=0.7)
    solver.set_lm(dspy.LM("openai/mock", "chat", api_base=url, api_key="none", cache=False))
    graph = build_graph(f"openai:mock@{url}", policy=Policy.paper(think="off", verify="off"))

    def with_n() -> None:
        prediction = solver(**asked(), config={"n": SAMPLES})
        assert len(prediction.completions) == SAMPLES
        assert dspy.majority(prediction).answer.isdigit()

    def in_threads() -> None:
        samples = threads.map(lambda given: solver(**given), [asked()] * SAMPLES)
        assert dspy.majority(list(samples), field="answer").answer.isdigit()

    def ours() -> None:
        checked(graph.invoke(asked()))

    with ThreadPoolExecutor(SAMPLES) as threads:
        return in_turns({"ours": ours, "with n": with_n, "in threads": in_threads}, rounds)
