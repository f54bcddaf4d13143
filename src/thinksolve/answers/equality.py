"""Compare canonical answers."""

from collections.abc import Sequence


def same_answer(a: str, b: str) -> bool:
    return a == b


def group_answers(answers: Sequence[str]) -> dict[str, str]:
    return {answer: answer for answer in answers}
