"""One turn of a conversation, and what later questions are told of the earlier ones."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import Field

from thinksolve.cli.display import named
from thinksolve.prompts.template import pose
from thinksolve.records import Explanation, Question, Record, Result, Usage

CONTEXT_TURNS = 6
CONTEXT_CHARACTERS = 4000
_ANSWER_CHARACTERS = 200
_OPENING = "Earlier in this conversation:"
_CLOSING = "New question, which may build on the above:"


class Turn(Record):
    """This is the stored format. A cancelled turn has neither a result nor an explanation."""

    question: Question
    result: Result | None = None
    explanation: Explanation | None = None
    usage: Usage = Usage()
    seconds: float
    ended: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def outcome(self) -> Result | Explanation | None:
        return self.result or self.explanation

    @property
    def answered(self) -> Result | None:
        """The result, unless the question failed. An abstention counts."""
        return self.result if self.result and self.result.status != "failed" else None


def total_usage(turns: Sequence[Turn]) -> Usage:
    return sum((turn.usage for turn in turns), Usage())


def as_asked(question: Question) -> str:
    """The question and its options, without the earlier turns."""
    return pose(question.model_copy(update={"context": None}))


def with_context(question: Question, turns: Sequence[Turn]) -> Question:
    exchanges = recalled(turns, question)
    context = "\n\n".join([_OPENING, *exchanges, _CLOSING]) if exchanges else None
    return question.model_copy(update={"context": context})


def recalled(turns: Sequence[Turn], asking: Question | None = None) -> list[str]:
    """The latest questions with their answers, and no plan, solution or vote.

    A question that is asked again is not told its old answer, which every solver would copy.
    """
    exchanges: list[str] = []
    room, later = CONTEXT_CHARACTERS, asking
    for turn in reversed(turns):
        if turn.answered is None:
            continue
        if is_same(turn.question, later) or is_same(turn.question, asking):
            continue
        later = turn.question
        exchange = _exchange(turn.question, turn.answered)
        room -= len(exchange)
        if room < 0 or len(exchanges) == CONTEXT_TURNS:
            break
        exchanges.insert(0, exchange)
    return exchanges


def is_same(one: Question, other: Question | None) -> bool:
    return other is not None and (one.text, one.choices) == (other.text, other.choices)


def _exchange(question: Question, result: Result) -> str:
    answer = "unknown"
    if result.answer is not None and result.status != "abstained":
        answer = _shortened(named(result.answer, question), _ANSWER_CHARACTERS)
    asked = _shortened(as_asked(question), CONTEXT_CHARACTERS * 3 // 4)
    return f"Question: {asked}\nAnswer: {answer}"


def _shortened(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return f"{text[: length // 2]} [...] {text[-length // 2 :]}"
