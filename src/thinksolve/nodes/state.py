"""What flows through the graphs."""

import operator
from typing import Annotated, Any, NotRequired

from langgraph.channels import EphemeralValue
from typing_extensions import TypedDict  # pydantic needs this one on Python 3.11

from thinksolve.confidence.tally import Tally
from thinksolve.records import (
    Check,
    DecidedBy,
    Explanation,
    Failure,
    Question,
    Result,
    Sample,
    Usage,
    Verdict,
)

Update = dict[str, Any]
Choices = dict[str, str] | list[str] | None

STORED_RECORDS = (Check, Explanation, Failure, Question, Result, Sample, Tally, Usage, Verdict)
"""The classes that a checkpoint holds."""


class Asked(TypedDict):
    # Inputs last one step, so that a thread's next question cannot inherit the choices.
    question: Annotated[str, EphemeralValue]
    choices: NotRequired[Annotated[Choices, EphemeralValue]]
    context: NotRequired[Annotated[str | None, EphemeralValue]]


class AskedWithAnswer(Asked):
    answer: Annotated[str, EphemeralValue]


class Answered(TypedDict):
    result: Result


class Explained(TypedDict):
    result: Explanation


class Working(TypedDict):
    task: Question
    thought: str | None
    samples: Annotated[list[Sample], operator.add]
    usage: Annotated[Usage, operator.add]
    failures: Annotated[list[Failure], operator.add]
    warnings: Annotated[list[str], operator.add]
    chosen: Sample | None


class State(Working):
    tally: Tally
    ballots: dict[str, list[int]]
    """Each candidate answer, with the indexes of the samples that gave it."""
    decided_by: DecidedBy | None
    verdict: Verdict | None


class ExplainState(Working):
    known_answer: str
    logic: Check | None
    calculation: Check | None


class Assignment(TypedDict):
    """What one solver in the fan-out is sent."""

    task: Question
    thought: str | None
    index: int
    known_answer: NotRequired[str]
