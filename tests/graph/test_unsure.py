"""Escalating and abstaining."""

import json
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage
from support.scripted import Scripted, answering, cut_off

from thinksolve import InputError, Policy, build_graph

SPLIT = [1, 2] * 5


def ask(answers, fallback=None, preset=Policy.adaptive, verifier=None, selector="none", **policy):
    policy = {"samples": len(answers), "verify": "whole" if verifier else "off", **policy}
    graph = build_graph(
        answering(*answers), selector=selector, verifier=verifier, fallback=fallback,
        policy=preset(think="off", **policy),
    )  # fmt: skip
    return graph.invoke({"question": "How many?"})["result"]


def stating(answer, confidence):
    return AIMessage(f"The answer is {answer}. My confidence is {confidence}%.")


def test_an_unsettled_vote_goes_to_the_fallback_which_inherits_nothing():
    strong, helper = answering(9, model="strong"), Scripted(script="Verdict: correct")
    result = ask(SPLIT, strong, verifier=helper, selector=helper)
    assert (result.answer, result.status, result.decided_by) == ("9", "escalated", "fallback")
    assert (result.confidence, result.calibrated, result.verdict) == (None, False, None)
    assert result.reason == "The vote was still unsettled after 10 samples (5 to 5)."
    assert (result.votes, len(result.samples)) == ({"1": 5, "2": 5}, 10)
    assert (result.solution, result.fallback.model) == (result.fallback.text, "strong")
    assert (result.usage.calls, result.usage.by_role["fallback"].calls) == (11, 1)
    assert (helper.calls, strong.calls[0].request) == ([], "How many?")


@pytest.mark.parametrize("answers", [[1] * 10, [1, 2, 1, 1, 1, 2, 2, 2], [1, 1], [1, 2, 1, 1, 2]])
def test_a_settled_vote_never_calls_the_fallback(answers):
    strong = answering(9)
    assert (ask(answers, strong).status, strong.calls) == ("answered", [])


def test_with_no_fallback_and_no_level_an_unsettled_vote_is_answered():
    result = ask(SPLIT)
    assert (result.status, result.reason) == ("answered", None)


def test_below_the_level_it_abstains_with_its_best_guess_and_a_reason():
    answers = [1, 2, 1, 1, 1, 2, 2, 2, 2, 2]
    assert ask(answers, accept=0.8).status == "answered"
    result = ask(answers, accept=0.85)
    assert (result.status, result.answer, result.confidence) == ("abstained", "1", 0.8)
    assert result.reason == (
        "The confidence of 80% (uncalibrated, 4 of 5 samples) is below the acceptance level of 85%."
    )
    assert "80.01%" in ask(answers, accept=0.8001).reason


def test_a_level_replaces_the_test_of_a_settled_vote():
    assert ask(SPLIT, answering(9), accept=0.5).status == "answered"


@pytest.mark.parametrize(
    ("sample", "status", "confidence"),
    [
        (stating(4, 70), "answered", 0.7),
        (stating(4, 100), "answered", 0.99),
        (stating(4, 61.5), "escalated", 0.9),
        (4, "escalated", 0.9),
    ],
)
def test_one_sample_is_accepted_or_escalated_on_what_it_states(sample, status, confidence):
    result = ask([sample], answering(stating(9, 90)), accept=0.7)
    assert (result.status, result.confidence, result.calibrated) == (status, confidence, False)


def test_no_readable_sample_escalates_but_an_outage_does_not():
    assert ask([cut_off("4"), cut_off("4")], answering(9)).status == "escalated"
    strong = answering(9)
    assert (ask([RuntimeError("down")] * 3, strong).status, strong.calls) == ("failed", [])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(RuntimeError("down"), "down"), (cut_off("Answer: 9"), "cut off"), (AIMessage(""), "no read")],
)
def test_a_fallback_with_no_answer_leaves_an_abstention(reply, cause):
    result = ask(SPLIT, answering(reply))
    assert (result.status, result.answer, result.decided_by) == ("abstained", "1", "vote")
    assert "unsettled" in result.reason
    assert cause in result.reason
    assert len(result.failures) == isinstance(reply, Exception)


def test_the_papers_policy_answers_anyway_and_says_so():
    with pytest.warns(UserWarning, match="answers even when it is unsure"):
        assert ask(SPLIT, answering(9), Policy.paper, accept=0.9).status == "answered"
    assert ask(SPLIT, answering(9), Policy.paper, when_unsure="act").status == "escalated"


def test_a_rejection_counts_only_where_the_policy_heeds_it():
    verifier = Scripted(script="Verdict: incorrect")
    assert ask([1] * 5, answering(9), verifier=verifier).status == "answered"
    assert ask([1] * 5, answering(9), verifier=verifier, heed_verdict=True).answer == "9"
    assert ask([1] * 5, verifier=verifier, heed_verdict=True).status == "abstained"


@pytest.mark.parametrize("level", [70, -0.1, float("nan")])
def test_a_level_that_is_no_fraction_is_refused(level):
    with pytest.raises(InputError, match="'accept' should be"):
        Policy(accept=level)


def record(path, texts):
    row = {"question": "How many?", "gold": "9", "samples": [{"text": text} for text in texts]}
    Path(path).write_text(json.dumps(row) + "\n")
    return f"recorded:{path}"


def test_a_recorded_cascade_is_scored_and_priced_but_not_paid_for(cli):
    weak = record("weak.jsonl", [f"Answer: {answer}" for answer in SPLIT])
    strong = record("strong.jsonl", ["Answer: 9"])
    done = cli(
        "eval", "weak.jsonl", "-o", "out", "--solver", weak, "--fallback", strong, "--think", "off",
        "--verify", "off", "--price", "weak.jsonl=1,1", "--price", "strong.jsonl=20,20",
        "--budget", 0,
    )  # fmt: skip
    (run,) = json.loads(Path("out/report.json").read_text())["runs"]
    costs = {role: used["cost"] for role, used in run["usage"]["by_role"].items()}
    assert (done.status, run["accuracy"], run["answers"]["acc"]["value"]) == (0, 1, 0)
    assert costs["fallback"] == pytest.approx(2 * costs["solver"]) != 0
    assert "Paid now: $0.00" in done.err


def test_a_baseline_does_not_escalate(cli):
    weak = record("weak.jsonl", [f"Answer: {answer}" for answer in SPLIT])
    done = cli(
        "eval", "weak.jsonl", "-o", "out", "--solver", weak, "--method", "self-consistency",
        "--fallback", record("strong.jsonl", ["Answer: 9"]),
    )  # fmt: skip
    assert json.loads(Path("out/report.json").read_text())["accuracy"] == 0
    assert "runs without the fallback" in done.err


def test_ask_shows_why_it_abstained_or_escalated(cli):
    weak = record("weak.jsonl", ["The answer is 4. My confidence is 61.5%."])
    lone = ["ask", "How many?", "--solver", weak, "--think", "off", "--verify", "off"]
    lone += ["--samples", 1, "--accept", 0.7]
    abstained = cli(*lone)
    assert abstained.status == 0
    assert "The best guess is 4" in abstained.out
    assert "The confidence of 61.5% (uncalibrated" in abstained.out
    escalated = cli(*lone, "--fallback", record("strong.jsonl", ["Answer: 9"]))
    assert "9  (from the fallback, recorded:strong.jsonl)" in escalated.out
