"""The graph of the testing stage: one question, put to the solver several times in several ways."""

import asyncio
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import END, START
from pydantic import Field
from typing_extensions import TypedDict

from thinksolve.evals.exams import Item
from thinksolve.evals.reports.correctness import AnswerKey
from thinksolve.graph.casting import cast_for_answering, solver_roles
from thinksolve.graph.plumbing import CastGraph
from thinksolve.lepe.folder import Attempt
from thinksolve.lepe.mutations import Mutation, faithful_rewrite, mutate
from thinksolve.lepe.wording import FOR_ANY_QUESTION, FOR_CHOICES, template
from thinksolve.models.caller import Call
from thinksolve.models.role import ModelLike
from thinksolve.models.seat import Seat, Seating
from thinksolve.nodes.cast import Cast, bookkeeping, shortcoming
from thinksolve.nodes.solve import read_sample
from thinksolve.nodes.state import Update
from thinksolve.prompts.template import pose
from thinksolve.records import Result, Sample
from thinksolve.work.plans import read_plan

REWRITES = 2
REWRITER_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Examiners(Cast):
    rewriter: Seat | None = None

    @property
    def seats(self) -> list[Seat]:
        return [*super().seats, *filter(None, [self.rewriter])]


class Sitting(TypedDict):
    item: Item
    indexes: range
    with_plan: bool


class Examined(Result):
    attempts: list[Attempt] = Field(default_factory=list)


class _Ended(TypedDict):
    result: Examined


class _State(Sitting, _Ended):
    pass


def build_examining_graph(
    rewriter: ModelLike | None, arguments: dict[str, Any]
) -> Runnable[Any, Any]:
    rewriting = None
    if rewriter is not None:
        (role,) = solver_roles(rewriter)
        if role.temperature is None:
            role = role.model_copy(update={"temperature": REWRITER_TEMPERATURE})
        seating = Seating(arguments.get("keys") or {}, arguments.get("prices") or {})
        rewriting = seating.seat("rewriter", role, {"rewrite": template("rewrite")})
    cast = cast_for_answering(selector="none", **arguments)
    solver = replace(cast.solvers[0], templates={name: template(name) for name in FOR_CHOICES})
    examiners = Examiners(**vars(replace(cast, solvers=(solver,))), rewriter=rewriting)
    graph = CastGraph(examiners, _State, Sitting, _Ended)
    graph.add_step("examine", examine)
    graph.add_edge(START, "examine")
    graph.add_edge("examine", END)
    return graph.finish("lepe-collect", None)


async def examine(cast: Examiners, sitting: Sitting, config: RunnableConfig) -> Update:
    item, solver = sitting["item"], cast.solvers[0]
    question, calls, thought, stems = item.question, [], None, [item.question.text]
    if cast.thinker and sitting["with_plan"]:
        calls.append(await cast.ask(cast.thinker, "think", config, question=pose(question)))
        thought = read_plan(_whole_text(calls[-1]))
    is_replay = solver.backend.is_recorded
    if cast.rewriter and not is_replay:
        for index in range(REWRITES):
            call = await cast.ask(cast.rewriter, "rewrite", config, index, question=question.text)
            calls.append(call)
            stems += filter(None, [faithful_rewrite(question.text, _whole_text(call))])
    names = FOR_CHOICES if question.choices else FOR_ANY_QUESTION
    first = Random(f"{cast.policy.seed} {question.text}").randrange(len(names))

    async def attempt(index: int) -> Attempt | None:
        random = Random(f"{cast.policy.seed} {index} {pose(question)}")
        stem = random.choice(stems)
        # A plan may name an option by its label.
        mutation = mutate(question, random, stem, keep_options=bool(thought) or is_replay)
        name = names[(first + index) % len(names)]
        values = {"question": pose(mutation.shown), "thought": thought}
        calls.append(call := await cast.ask(solver, name, config, index, **values))
        sample = read_sample(cast, solver, call, mutation.shown, index)
        return _graded(sample, mutation, item, name) if call.reply else None

    # Every call is left to finish, so that none outlives a budget that another has reached.
    made = await asyncio.gather(*map(attempt, sitting["indexes"]), return_exceptions=True)
    for error in (each for each in made if isinstance(each, BaseException)):
        raise error
    attempts = [each for each in made if isinstance(each, Attempt)]
    kept = bookkeeping(*calls)
    reason = None if attempts else str(kept["failures"][-1])
    status = "answered" if attempts else "failed"
    return {
        "result": Examined(status=status, thought=thought, attempts=attempts, reason=reason, **kept)
    }


def _whole_text(call: Call) -> str:
    return call.reply.text if call.reply and not shortcoming(call) else ""


def _graded(sample: Sample, mutation: Mutation, item: Item, template_name: str) -> Attempt:
    answer, choices = sample.answer, mutation.shown.choices
    key = AnswerKey(item.gold, item.question.choices)
    if answer and choices:
        original = mutation.originals.get(answer)
        right = original is not None and key.accepts_vote(original, [])
        answer = original or choices[answer]
    else:
        right = key.accepts_sample(sample)
    return Attempt(
        shown=mutation.shown,
        template=template_name,
        text=sample.text,
        outcome=sample.outcome,
        answer=answer,
        right=right,
    )
