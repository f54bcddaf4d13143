"""A person as the selector."""

import io
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command
from support.files import write_questions
from support.scripted import answering

from thinksolve import InputError, Policy, Result, build_graph

THREAD = {"configurable": {"thread_id": "1"}}
ASKED = {"question": "How many?"}


def split_graph(solver, checkpointer=None, **settings):
    policy = Policy(samples=5, think="off", verify="off", accept=0.9)
    return build_graph(
        solver, selector="human", policy=policy, checkpointer=checkpointer, **settings
    )


def test_the_person_sees_the_rivals_and_their_pick_stands_with_no_call_repeated():
    solver, strong = answering(1, 2, "1/2", 1, 4), answering(9)
    graph = split_graph(solver, InMemorySaver(), fallback=strong)
    (pause,) = graph.invoke(ASKED, THREAD)["__interrupt__"]
    rivals = {one["answer"]: one for one in pause.value["candidates"]}
    assert (len(rivals), rivals["1"]["votes"]) == (4, 2)
    assert rivals["2"]["solutions"] == ["Working of sample 1.\nThe answer is 2."]
    (again,) = graph.invoke(Command(resume="99"), THREAD)["__interrupt__"]
    assert "none of the candidates" in again.value["problem"]
    result = graph.invoke(Command(resume=0.5), THREAD)["result"]
    assert (result.status, result.decided_by) == ("answered", "human")
    assert result.solution.startswith("Working of sample 2.")
    assert (len(solver.calls), result.usage.calls, strong.calls) == (5, 5, [])


def test_no_pick_leaves_the_vote_and_its_doubt():
    graph = split_graph(answering(1, 2, 3, 1, 4), InMemorySaver())
    graph.invoke(ASKED, THREAD)
    result = graph.invoke(Command(resume=""), THREAD)["result"]
    assert (result.answer, result.decided_by, result.status) == ("1", "vote", "abstained")


def test_without_a_checkpointer_it_is_refused_before_any_call():
    solver = answering(1, 2, 3, 1, 4)
    with pytest.raises(InputError, match="checkpointer=InMemorySaver"):
        split_graph(solver).invoke(ASKED)
    assert solver.calls == []


def test_a_parents_checkpointer_will_do():
    class Outer(TypedDict):
        question: str
        result: Result

    outer = StateGraph(Outer).add_node("answer", split_graph(answering(1, 2, 3, 1, 4)))
    graph = outer.add_edge(START, "answer").compile(InMemorySaver())
    graph.invoke(ASKED, THREAD)
    assert graph.invoke(Command(resume="3"), THREAD)["result"].answer == "3"


@pytest.fixture
def splitting(server):
    server.respond = lambda request: f"\x1b[2J[red]Work.\nThe answer is ({'AB'[request.index]})."
    return ["--solver", server.spec(), "--selector", "human", "--samples", 2, "--think", "off"]


@pytest.mark.parametrize("typed", ["b\n", "Mars\nVenus\n", "#{place}\n"])
def test_ask_reads_the_pick_from_standard_input(cli, server, splitting, monkeypatch, typed):
    command = ["ask", "Which?", "--choice", "Mercury", "--choice", "Venus", "--json", *splitting]
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    unanswered = cli(*command, "--verify", "off")
    assert (unanswered.status, unanswered.out) == (2, "")
    assert "gave no pick" in unanswered.err
    assert "\\x1b[2J[red]Work." in unanswered.err
    place = 1 if "#1  (B) Venus" in unanswered.err else 2
    monkeypatch.setattr("sys.stdin", io.StringIO(typed.format(place=place)))
    result = cli(*command, "--verify", "off").json()
    assert (result["answer"], result["decided_by"], len(server.requests)) == ("B", "human", 2)


@pytest.mark.parametrize(
    "command", [["run", "in.csv", "-o", "out.csv"], ["eval", "gold.csv", "-o", "o"]]
)
def test_a_files_run_asks_no_one(cli, server, splitting, command, tmp_path):
    write_questions(2)
    (tmp_path / "gold.csv").write_text("question,answer\nWhat is twice 2?,4\n")
    done = cli(*command, *splitting)
    assert (done.status, server.requests) == (2, [])
    assert "with 'ask'" in done.err
