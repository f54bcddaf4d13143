import random

import pytest
from support.files import ONE_CALL, answers_in, read_rows, right_answers, write_questions
from support.scripted import answering
from support.server import DROP, Say, doubling

from thinksolve import BudgetReached, InputError, Policy, Role, build_graph, run_file

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture
def run(cli, server):
    """Each call writes 200 tokens if its cap allows, and that costs $0.20."""
    billed = []

    def respond(request):
        written = min(200, request.body["max_tokens"])
        billed.append(written / 1000)
        return Say(doubling(request), "stop" if written == 200 else "length", (100, written))

    def run(*more):
        priced = ["--solver", server.spec(), "--price", "model=0,1000"]
        ran = cli("run", "in.csv", "-o", "out.jsonl", *priced, *ONE_CALL, *more)
        ran.billed = round(sum(billed), 9)
        return ran

    server.respond = respond
    write_questions(6)
    return run


@pytest.mark.parametrize("cap", [200, 4096])
def test_the_budget_caps_the_run_and_finished_rows_are_kept(run, cap):
    ran = run("--budget", 0.30, "--max-tokens", cap)
    assert (ran.status, ran.billed, answers_in("out.jsonl")) == (3, 0.2, right_answers(1))
    assert "higher --budget" in ran.err


def test_the_budget_holds_over_restarts_and_a_higher_one_pays_only_for_the_rest(run):
    for _ in range(3):
        ran = run("--budget", 0.50, "--max-tokens", 200)
        assert (ran.status, ran.billed, len(read_rows("out.jsonl"))) == (3, 0.4, 2)
    ran = run("--budget", 1.20, "--max-tokens", 200)
    assert (ran.status, ran.billed, answers_in("out.jsonl")) == (0, 1.2, right_answers(6))
    assert run("--budget", 0, "--max-tokens", 200).status == 0


def test_a_reply_that_the_budget_cut_short_is_neither_an_answer_nor_stored(run):
    assert run("--budget", 0.1).status == 3
    assert run().status == 0
    assert answers_in("out.jsonl") == right_answers(6)


def test_calls_that_may_have_been_billed_count(run, server):
    server.respond = lambda request: DROP
    assert run("--budget", 0.45, "--max-tokens", 200).status == 3
    assert len(server.requests) == 2


def test_an_unknown_price_refuses_to_start(run, server):
    ran = run("--budget", 1, "--think", "shared", "--thinker", server.spec("other"))
    assert (ran.status, server.requests) == (2, [])
    assert "--price other=IN,OUT" in ran.err


def test_a_model_with_no_token_cap_refuses_to_start():
    graph = build_graph(answering(1), prices={"scripted": (1, 1)})
    with pytest.raises(InputError, match="max_tokens"):
        run_file(graph, write_questions(1), "out.csv", budget=1)


@pytest.mark.parametrize("seed", range(4))
def test_calls_in_flight_never_pass_the_budget_and_money_goes_to_whole_rows(server, seed):
    chance, billed = random.Random(seed), []

    def respond(request):
        read = sum(len(message["content"]) for message in request.body["messages"]) // 4
        written = min(chance.randint(40, 60), request.body["max_tokens"])
        billed.append((read + 10 * written) / 1e6)
        return Say(doubling(request), tokens=(read, written))

    server.respond = respond
    budget = chance.uniform(0.04, 0.08)
    graph = build_graph(
        Role(server.spec(), max_tokens=100),
        policy=Policy.paper(samples=4),
        prices={"model": (1, 10)},
    )
    with pytest.raises(BudgetReached):
        run_file(graph, write_questions(100), "out.jsonl", budget=budget)
    in_finished_rows = sum(row["usage"]["cost"] for row in read_rows("out.jsonl"))
    assert 0.7 * budget < in_finished_rows <= sum(billed) + 1e-9 <= budget + 1e-9
