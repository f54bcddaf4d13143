"""Ten samples and a vote, beside DSPy, which you install yourself."""

import os
from collections.abc import Iterator
from pathlib import Path

from client import LATENCY, asked, checked
from mock_server import mock_server
from timing import Ratio, in_turns

from thinksolve import Policy, Role, build_graph


def dspy_vote(folder: Path) -> Iterator[Ratio]:
    """Both send one request with `n`. With no latency, only their own time is left."""
    os.environ |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "DSPY_CACHEDIR": str(folder)}
    import dspy

    for latency in (LATENCY, 0):
        with mock_server(latency) as url:
            model = dspy.LM("openai/mock", api_base=url, api_key="none", cache=False)
            solver = dspy.ChainOfThought("question -> answer", n=10, temperature=0.7)
            solver.set_lm(model)
            graph = build_graph(
                Role(f"openai:mock@{url}", merge_samples=True),
                policy=Policy.paper(think="off", verify="off"),
            )

            def theirs(solver: dspy.Module = solver) -> None:
                prediction = solver(**asked())
                assert dspy.majority(prediction).answer.isdigit()
                assert len(prediction.completions) == 10

            rivals = {"ours": lambda graph=graph: checked(graph.invoke(asked())), "dspy": theirs}
            seconds = in_turns(rivals, rounds=10 if latency else 40)
        yield Ratio(f"A vote, {latency:g} s a call", seconds["ours"], seconds["dspy"], "s")
