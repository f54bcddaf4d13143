from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.scripted import Scripted, answering

from thinksolve import Policy
from thinksolve.evals import evaluate
from thinksolve.evals.methods.arithmetic import NotArithmetic, compute


def case_of(method, solver, choices="", gold="12", **arguments):
    Path("in.csv").write_text(f"question,choices,answer\nWhat is 3 * 4?,{choices},{gold}\n")
    return evaluate("in.csv", methods=[method], solver=solver, **arguments).runs[0].cases[0]


@pytest.mark.parametrize(
    ("method", "lines_of_example"), [("standard", 1), ("cot", 3), ("complex-cot", 9)]
)
def test_the_plain_baselines_make_one_greedy_call(method, lines_of_example):
    solver = answering(12)
    assert case_of(method, solver).mark == "right"
    (call,) = solver.calls
    assert (call.options, call.request) == ({"temperature": 0}, "What is 3 * 4?")
    assert len(call.turns[-2][1].splitlines()) == lines_of_example


def test_self_consistency_draws_every_sample_and_has_no_other_stage():
    solver = answering(1, 12, 12, 2, 3)
    case = case_of("self-consistency", solver, policy=Policy(samples=5))
    assert (case.answer, case.decided_by, len(solver.calls)) == ("12", "vote", 5)


def test_hints_grow_until_two_answers_in_a_row_agree():
    solver = answering(7, 9, 7, 12, "12.0", 1)
    case = case_of("php", solver)
    assert (case.mark, len(case.samples), case.confidence) == ("right", 5, None)
    assert "Hint" not in solver.calls[0].request
    assert solver.calls[3].request.endswith("(Hint: the answer is near 7, 9, 7.)")


def test_hints_end_at_a_cap_or_at_a_failure_with_the_last_answer():
    assert case_of("php", answering(*range(20))).answer == "5"
    assert case_of("php", answering(12, RuntimeError("down"))).answer == "12"
    assert case_of("php", answering(RuntimeError("down"))).mark == "failed"


def test_faithful_cot_takes_the_programs_value_and_not_the_models_claim():
    program = Scripted(
        script="```python\nrows = 3  # given\nanswer = rows * 4\n```\nThe answer is 13."
    )
    assert case_of("faithful-cot", program).mark == "right"
    assert case_of("faithful-cot", program, choices="13|12", gold="B").mark == "right"
    no_program = case_of("faithful-cot", Scripted(script="The answer is 12."))
    assert (no_program.mark, no_program.samples[0].outcome) == ("abstained", "unreadable")


@pytest.mark.parametrize(
    ("program", "value"),
    [
        ("a = 0.1\nanswer = a + 0.2\nother = 1", Fraction(3, 10)),
        ("a = 8\na //= 2\n`b = 3`\nprint(a + b)", 7),
        ("x = 3 * 18 = 55", 54),
        ("answer = 5\nFinal answer = answer + 3", 8),
        ("Ann's money = $40,000\nhalf of Ann's money = 1\nx = 20% of Ann's money", 8000),
        ("a b = -2\nmy a b = 5\nx = a b ** 2 + my a b * 10%", Fraction(9, 2)),
        ("x = max(1,200) + 7%4", 203),
        ("x = 7 // 2\nx += 7 % 2\nx *= -2", -8),
        ("answer = max(2^3, math.ceil(8.5)) + sqrt(16) + round(1.26, 1)", Fraction(143, 10)),
    ],
)
def test_arithmetic_is_exact(program, value):
    assert compute(program) == value


@pytest.mark.parametrize(
    "program",
    [
        "answer = open('made.txt', 'w')",
        "answer = (1).real",
        "answer = 'a' * 3",
        "answer = True",
        "a = 5\nSo: b = a + 3",
        "a = 5\nfor a = 7",
        "a = 5\nif a > 3: a = 7",
        "a = 5\nif a > 3:  # big\n    a = 7",
        "answer = 9 ** 9 ** 9",
        "answer = 1e999",
        "answer = round(1, 10 ** 9)",
        "answer = sqrt(-1)",
        "answer = 1 / 0",
        "answer = unknown",
        "answer = " + "(" * 240 + "1" + ")" * 240,
        "x = 99\n" + "x = x * x\n" * 50,
        "x = 1\nif x > 2:\n    x = 5",
    ],
)
def test_anything_else_is_refused(program):
    with pytest.raises(NotArithmetic):
        compute(program)
    assert not Path("made.txt").exists()


@given(st.text("x =+-*/%^().,09e\n", max_size=40))
def test_any_text_gives_a_number_or_a_refusal(expression):
    try:
        assert isinstance(compute(f"x = 2\nx = {expression}"), Fraction)
    except NotArithmetic as refusal:
        assert str(refusal)
