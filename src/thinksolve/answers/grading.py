"""Grade a reply against a known answer."""

from thinksolve.answers.equality import same_answer
from thinksolve.answers.reading import read_gold, read_reply


def grade(reply: str, gold: str, choices: dict[str, str] | None = None) -> bool:
    """Say whether the final answer of `reply` equals `gold`.

    With `choices` (label -> text), either side may name an option by its label or its text.
    A reply with no readable answer is wrong.
    """
    answer = read_reply(reply, choices).answer
    expected = read_gold(gold, choices)
    if answer is None or expected is None:
        return False
    return answer == expected if choices else same_answer(answer, expected)
