import pytest
from support.scripted import Scripted, answering

from thinksolve import InputError, Policy, build_explain_graph


def explain(solver, answer="12", choices=None, verifier=None, **policy):
    graph = build_explain_graph(
        solver,
        thinker=Scripted(script="Take a part."),
        verifier=verifier or Scripted(script="Verdict: correct"),
        policy=Policy(**policy),
    )
    asked = {"question": "What is 15% of 80?", "answer": answer, "choices": choices}
    return graph.invoke(asked)["result"]


def finds_a_slip(call):
    return "Verdict: incorrect" if "calculation" in call.turns[0][1] else "Verdict: correct"


def test_logic_and_calculation_are_checked_apart():
    solver = answering("12.0")
    result = explain(solver, verifier=Scripted(script=finds_a_slip))
    assert (result.status, result.reaches_answer, result.thought) == (
        "explained",
        True,
        "Take a part.",
    )
    assert (result.logic.passed, result.calculation.passed, result.passed) == (True, False, False)
    assert [call.request for call in solver.calls] == [
        "What is 15% of 80?\nPlan: Take a part.\nKnown answer: 12"
    ]


def test_each_step_gets_both_checks():
    result = explain(answering(12), verifier=Scripted(script=finds_a_slip), verify="steps")
    assert [step.passed for step in result.logic.steps] == [True, True]
    assert result.calculation.first_wrong_step == 0


def test_solutions_are_drawn_until_one_reaches_the_answer():
    result = explain(answering(11, 13, 12, 12))
    assert (len(result.samples), result.solution) == (3, "Working of sample 2.\nThe answer is 12.")


def test_a_solution_that_misses_the_answer_is_not_passed_off():
    result = explain(answering(11, 11), samples=2)
    assert (result.status, result.solution, result.passed) == ("failed", None, None)
    assert "they reached 11" in result.reason


def test_the_answer_may_be_an_options_text():
    result = explain(answering("B"), choices=["10", "12"], think="off", verify="off")
    assert (result.answer, result.reaches_answer, result.passed) == ("B", True, None)


@pytest.mark.parametrize(("answer", "complaint"), [(" ", "empty"), ("99", "not among the choices")])
def test_an_unusable_answer_is_refused(answer, complaint):
    with pytest.raises(InputError, match=complaint):
        explain(answering(12), answer=answer, choices=["10", "12"])
