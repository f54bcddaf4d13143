"""The graph is a real compiled LangGraph, however it is called."""

import asyncio
import logging
import threading
from typing import TypedDict

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from support.scripted import Scripted, answering

from thinksolve import InputError, Policy, Result, build_graph

BARE = {"think": "off", "verify": "off"}


def twice(number):
    return {"question": f"What is twice {number}?"}


def invoke(graph, asked):
    return graph.invoke(asked)


def ainvoke(graph, asked):
    return asyncio.run(graph.ainvoke(asked))


def invoke_in_a_notebook(graph, asked):
    async def cell():
        return graph.invoke(asked)

    return asyncio.run(cell())


def invoke_with_a_callback(graph, asked):
    """Such a run stays on the caller's threads."""
    return graph.invoke(asked, {"callbacks": [BaseCallbackHandler()]})


WAYS = pytest.mark.parametrize("call", [invoke, ainvoke, invoke_in_a_notebook])


@pytest.mark.parametrize("call", [invoke, ainvoke, invoke_in_a_notebook, invoke_with_a_callback])
@pytest.mark.parametrize("over_http", [False, True])
def test_all_samples_are_in_flight_at_once(call, over_http, server):
    everyone = threading.Barrier(24, timeout=30)

    def solve(_):
        everyone.wait()
        return "The answer is 4."

    server.respond = solve
    solver = server.spec() if over_http else Scripted(script=solve)
    graph = build_graph(solver, policy=Policy.paper(samples=24, **BARE))
    assert call(graph, twice(2))["result"].votes == {"4": 24}


def test_one_graph_serves_every_way_of_calling_in_turn(server):
    graph = build_graph(server.spec())
    assert isinstance(graph, CompiledStateGraph)
    for number, call in enumerate([ainvoke, ainvoke, invoke, invoke_in_a_notebook]):
        result = call(graph, twice(number))["result"]
        assert (result.answer, result.failures) == (str(2 * number), [])
    outputs = graph.batch([twice(number) for number in range(8)])
    assert [output["result"].answer for output in outputs] == [str(2 * n) for n in range(8)]


def test_the_stream_follows_the_papers_figure():
    graph = build_graph(answering(1, 2, 3), policy=Policy.paper(samples=3))
    nodes = [node for update in graph.stream(twice(1)) for node in update]
    assert nodes == ["read", "think", *["solve"] * 3, "vote", "select", "verify", "decide"]


def test_streaming_tokens_keeps_the_usage(server):
    events = list(build_graph(server.spec()).stream(twice(4), stream_mode=["messages", "values"]))
    roles = {event[1]["role"] for mode, event in events if mode == "messages"}
    assert roles == {"thinker", "solver", "verifier"}
    assert events[-1][1]["result"].usage.output_tokens == 6 * 20


@WAYS
def test_callbacks_see_each_call_tagged_with_its_role(call, server):
    tagged = []

    class Listener(BaseCallbackHandler):
        def on_chat_model_start(self, serialized, messages, *, tags, **_):
            tagged.extend(set(tags) & {"thinker", "solver", "verifier"})

    graph = build_graph(server.spec(), thinker=Scripted(script="Double it."))
    call(graph.with_config(callbacks=[Listener()]), twice(4))
    assert tagged == ["thinker", *["solver"] * 3, *["verifier"] * 2]


def test_a_threads_next_question_inherits_nothing(server, caplog):
    graph = build_graph(server.spec(), checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    first = graph.invoke({**twice(1), "choices": ["2", "4"], "context": "Secret."}, thread)
    server.requests.clear()
    second = graph.invoke(twice(2), thread)["result"]
    assert first["result"].votes == {"A": 3}
    assert (second.votes, second.usage.calls) == ({"4": 3}, 6)
    assert not any("Secret" in request.prompt for request in server.requests)
    assert graph.get_state(thread).values["result"] == second
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_a_paused_question_does_not_show_the_last_ones_result(server):
    graph = build_graph(server.spec(), checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    graph.invoke(twice(1), thread)
    assert graph.invoke(twice(2), thread, interrupt_before=["vote"])["result"] is None


def test_the_graph_describes_its_input_and_output():
    graph = build_graph(answering(1))
    assert graph.get_input_jsonschema()["required"] == ["question"]
    assert graph.get_output_jsonschema()["required"] == ["result"]


def test_a_paused_graph_resumes_without_repeating_a_call(server):
    graph = build_graph(server.spec(), checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    graph.invoke(twice(3), thread, interrupt_before=["verify"])
    result = graph.invoke(None, thread)["result"]
    assert (result.answer, result.verdict.passed, len(server.requests)) == ("6", True, 6)


def test_it_works_as_a_subgraph_at_full_width():
    class Outer(TypedDict):
        question: str
        result: Result

    everyone = threading.Barrier(12, timeout=30)
    solver = Scripted(script=lambda _: f"Thread {everyone.wait()} says the answer is 4.")
    outer = StateGraph(Outer)
    outer.add_node("answer", build_graph(solver, policy=Policy.paper(samples=12, **BARE)))
    outer.add_edge(START, "answer")
    assert outer.compile().invoke(twice(2))["result"].votes == {"4": 12}


@pytest.mark.parametrize(
    ("asked", "complaint"),
    [
        ({"question": " \n"}, "empty"),
        ({"context": "only this"}, "empty"),
        ({"question": 7}, "must be text"),
        ({"question": "x" * 100_001}, "limit is 100,000"),
        ({"question": "?", "choices": "AB"}, "list of options"),
        ({"question": "?", "choices": ["a", " "]}, "Choice B is empty"),
    ],
)
def test_bad_input_is_refused_before_any_call(asked, complaint):
    solver = answering(1)
    with pytest.raises(InputError, match=complaint):
        build_graph(solver).invoke(asked)
    assert solver.calls == []
