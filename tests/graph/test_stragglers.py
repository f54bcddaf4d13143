"""A sample that hangs until its test is over must not hold a settled question."""

import asyncio
import threading

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from support.scripted import Scripted

from thinksolve import Policy, build_graph

BARE = {"think": "off", "verify": "off"}
ASKED = {"question": "What is twice 2?"}


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr("thinksolve.nodes.wave.GRACE_SECONDS", 0.15)


def serving(server, answers):
    """Sample i gives answers[i], or hangs where that is None."""
    server.respond = lambda request: (
        server.hang() if answers[request.index] is None else f"Answer: {answers[request.index]}"
    )
    return server.spec()


@pytest.mark.parametrize(("slow", "checkpointed"), [(0, False), (2, True)])
def test_a_spare_settles_the_vote_without_the_slow_sample(server, slow, checkpointed):
    solver = serving(server, [None if index == slow else 4 for index in range(10)])
    saver = InMemorySaver() if checkpointed else None
    graph = build_graph(solver, policy=Policy(**BARE), checkpointer=saver)
    result = graph.invoke(ASKED, {"configurable": {"thread_id": "1"}})["result"]
    assert (result.status, result.answer, result.failures) == ("answered", "4", [])
    assert slow not in [sample.index for sample in result.samples]
    assert f"settled without sample {slow}" in " ".join(result.warnings)
    assert result.usage.calls == len(result.samples) + len(result.warnings)


def test_four_of_a_mix_of_five_agree_and_the_fifth_is_not_waited_for(server):
    solver = serving(server, [4, None, 4, 4, 4])
    graph = build_graph([solver] * 5, policy=Policy(samples=5, **BARE))
    result = asyncio.run(graph.ainvoke(ASKED))["result"]
    assert (result.answer, len(server.requests)) == ("4", 5)
    assert 1 not in [sample.index for sample in result.samples]


def test_spares_go_on_until_the_vote_is_settled_and_the_selector_sees_them(server):
    solver = serving(server, [None, 1, 2, 3, 4, 5, 6, 7, 4, 4])
    selector = Scripted(script="The answer is 6.")
    result = build_graph(solver, selector=selector, policy=Policy(**BARE)).invoke(ASKED)["result"]
    assert [sample.index for sample in result.samples] == list(range(1, 10))
    assert (result.answer, result.solution) == ("6", "Answer: 6")


@pytest.mark.parametrize(
    ("policy", "answers"),
    [(Policy(samples=5, **BARE), [7, 4, 7, 4, 7]), (Policy.paper(samples=5, **BARE), [7] * 5)],
    ids=["it-can-change-the-vote", "the-paper-draws-all"],
)
def test_a_slow_sample_is_waited_for(policy, answers):
    others = threading.Semaphore(0)

    def solve(call):
        if call.index:
            others.release()
        else:
            assert all(others.acquire(timeout=30) for _ in range(4))
            threading.Event().wait(0.3)
        return f"Answer: {answers[call.index]}"

    result = build_graph(Scripted(script=solve), policy=policy).invoke(ASKED)["result"]
    assert (result.answer, len(result.samples), result.warnings) == ("7", 5, [])


def test_asking_again_does_not_pay_for_the_sample_that_was_left(server):
    solver = serving(server, [4, None, 4, 4, 4])
    graph = build_graph(solver, policy=Policy(samples=5, **BARE), store="calls.sqlite")
    first = graph.invoke(ASKED)["result"]
    server.requests.clear()
    assert (graph.invoke(ASKED)["result"].samples, server.requests) == (first.samples, [])
