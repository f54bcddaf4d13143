"""Marking one finished question against its gold answer or its published label."""

from functools import lru_cache
from typing import Any

from thinksolve.answers import grade
from thinksolve.answers.options import Options
from thinksolve.answers.reading import read_gold, read_reply
from thinksolve.evals.reports.records import Case, GradedCase, GradedSample, Mark, Task
from thinksolve.records import Check, Explanation, Result, RoleUsage, Sample, Verdict


def grade_case(case: Case, task: Task) -> GradedCase:
    result = case.result
    if isinstance(result, Explanation) != (task == "explain"):
        raise TypeError(f"The {task} task cannot score the {type(result).__name__} of {case.id}.")
    samples = [
        GradedSample(**dict(sample), right=_is_right(sample, case)) for sample in result.samples
    ]
    if isinstance(result, Explanation):
        own = _explained(result)
    else:
        own = _verified(case, result) if task == "verify" else _answered(case, result, samples)
        if result.verdict:
            own |= {"passed": result.verdict.passed, "checks": _checks(result.verdict, result)}
    notes = [result.reason, *result.warnings, *map(str, result.failures)]
    return GradedCase(
        id=case.id,
        question=case.question,
        gold=case.gold,
        subject=case.subject,
        answer=result.answer,
        thought=result.thought,
        solution=result.solution,
        samples=samples,
        usage=RoleUsage.total([result.usage]),
        notes=list(dict.fromkeys(filter(None, notes))),
        **own,
    )


def _answered(case: Case, result: Result, samples: list[GradedSample]) -> dict[str, Any]:
    right = _is_answer_right(result.answer, case, samples)
    leader = next(iter(result.votes), result.answer)
    voters = max(sum(sample.outcome != "failed" for sample in samples), sum(result.votes.values()))
    mark: Mark = "right" if right else "wrong"
    if result.status == "abstained" or result.status == "failed":
        mark = result.status
    return {
        "mark": mark,
        "answer_right": right,
        "plurality_right": (
            right if leader == result.answer else _is_answer_right(leader, case, samples)
        ),
        "leader_share": max(result.votes.values()) / voters if result.votes else None,
        "decided_by": result.decided_by,
        "confidence": result.confidence,
        "calibrated": result.calibrated,
        "votes": result.votes,
    }


def _explained(result: Explanation) -> dict[str, Any]:
    checks = {"logic": result.logic, "calculation": result.calculation}
    mark: Mark
    if not result.reaches_answer:
        replied = any(sample.outcome != "failed" for sample in result.samples)
        mark = "wrong" if replied else "failed"
    elif result.passed is None:
        mark = "unknown"
    else:
        mark = "right" if result.passed else "wrong"
    return {
        "mark": mark,
        "answer_right": result.reaches_answer,
        "passed": result.passed,
        "checks": {name: check for name, check in checks.items() if check},
    }


def _verified(case: Case, result: Result) -> dict[str, Any]:
    passed = result.verdict.passed if result.verdict else None
    mark: Mark
    if passed is None or case.valid is None:
        mark = "failed" if result.status == "failed" else "unknown"
    else:
        mark = "right" if passed == case.valid else "wrong"
    return {"mark": mark, "valid": case.valid, "first_error_step": case.first_error_step}


def _checks(verdict: Verdict, result: Result) -> dict[str, Check]:
    of_plan = Check(passed=verdict.thought, reason=verdict.thought_reason)
    of_solution = Check(
        passed=verdict.solution,
        reason=verdict.solution_reason,
        steps=verdict.steps,
        first_wrong_step=verdict.first_wrong_step,
    )
    return ({"thought": of_plan} if result.thought else {}) | {"solution": of_solution}


def _is_right(sample: Sample, case: Case) -> bool:
    choices = tuple((case.question.choices or {}).items())
    return sample.outcome == "ok" and _grade(sample.text, case.gold, choices)


# The variants of a sweep share their samples, and reading them is most of the work of scoring.
@lru_cache(maxsize=1 << 16)
def _grade(text: str, gold: str, choices: tuple[tuple[str, str], ...]) -> bool:
    return grade(text, gold, dict(choices))


def _is_answer_right(answer: str | None, case: Case, samples: list[GradedSample]) -> bool:
    if answer is None:
        return False
    choices = case.question.choices
    if choices and answer in choices:
        # Read as a reply, the label "2" could name the option whose text is "2".
        expected = read_gold(case.gold, choices)
        return expected is not None and Options(choices).are_interchangeable(answer, expected)
    right = grade(f"Answer: {answer}", case.gold, choices)
    behind = [sample for sample in samples if sample.answer == answer]
    if all(sample.right == right for sample in behind):
        return right
    # Canonical text drops detail that grading heeds, such as the cents of "50 cents". The samples
    # that state the answer settle it by majority, and the earliest of them breaks a tie.
    grades = [one.right for one in behind if read_reply(one.text, choices).answer == answer]
    return max(grades, key=grades.count, default=right)
