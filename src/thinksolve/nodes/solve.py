"""Solve: one sample from one solver."""

from langchain_core.runnables import RunnableConfig

from thinksolve.answers.reading import read_reply
from thinksolve.answers.thinking import split_thinking
from thinksolve.models.caller import Call
from thinksolve.models.seat import Seat
from thinksolve.nodes.cast import Cast, bookkeeping
from thinksolve.nodes.state import Assignment, Update, Working
from thinksolve.prompts.template import pose
from thinksolve.records import Outcome, Question, Sample
from thinksolve.work.plans import split_inline

# A reply shorter than this may be a bare answer, with all the work in its reasoning text.
_SHOWS_ITS_WORK = 300


async def solve(cast: Cast, assignment: Assignment, config: RunnableConfig) -> Update:
    index, task, thought = assignment["index"], assignment["task"], assignment["thought"]
    seat = cast.solvers[index % len(cast.solvers)]
    call = await cast.ask(
        seat,
        "with_plan" if thought else "without_plan",
        config,
        index,
        question=pose(task),
        thought=thought,
        answer=_as_shown(assignment.get("known_answer"), task),
    )
    return bookkeeping(call) | {"samples": [read_sample(cast, seat, call, task, index)]}


def plan_and_solution(cast: Cast, state: Working, sample: Sample) -> tuple[str | None, str]:
    """The work behind a sample, as the selector, the verifier and the user see it."""
    thinking, solution = split_thinking(sample.text)
    plan, solution = state["thought"], solution.strip()
    if cast.policy.think == "inline":
        plan, solution = split_inline(solution)
    elif plan:
        # Small models often begin by repeating the plan.
        solution = solution.removeprefix(f"Plan: {plan}").lstrip() or solution
    reasoning = (sample.reasoning or thinking).strip()
    if reasoning and len(solution) < _SHOWS_ITS_WORK:
        solution = f"{reasoning}\n{solution}"
    return plan, solution


def _as_shown(answer: str | None, task: Question) -> str | None:
    return f"({answer}) {task.choices[answer]}" if answer and task.choices else answer


def read_sample(cast: Cast, seat: Seat, call: Call, task: Question, index: int) -> Sample:
    reply = call.reply
    reading = read_reply(reply.text if reply else "", task.choices)
    outcome: Outcome
    if reply is None:
        outcome = "failed"
    elif reply.ending != "complete":
        outcome = reply.ending
    elif reading.answer is None:
        outcome = "refused" if reading.refused else "unreadable"
    else:
        outcome = "ok"
    return Sample(
        index=index,
        model=seat.backend.label,
        text=reply.text if reply else "",
        answer=reading.answer if outcome == "ok" else None,
        outcome=outcome,
        stated_confidence=reading.stated_confidence,
        reasoning=reply.reasoning if reply else None,
        seed=cast.policy.seed_for(index),
        error=call.failure.message if call.failure else None,
    )
