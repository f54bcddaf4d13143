"""The graph of the testing stage: one question, put to the solver several times in several ways."""

from dataclasses import dataclass, replace
from random import Random
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import END, START
from pydantic import Field
from typing_extensions import TypedDict

from thinksolve.answers.short.answer_type import SHORT
from thinksolve.calls.bound_model import Binder, BoundModel
from thinksolve.calls.caller import Call
from thinksolve.config import Config
from thinksolve.config.inputs import keys_of
from thinksolve.evals.item import Item
from thinksolve.graph.builder import GraphBuilder
from thinksolve.graph.setup import answering_runtime
from thinksolve.lepe.folder import Attempt
from thinksolve.lepe.mutations import Mutation, faithful_rewrite, mutate
from thinksolve.lepe.prompts import FOR_ANY_QUESTION, FOR_CHOICES, template
from thinksolve.nodes.plans import read_plan
from thinksolve.nodes.runtime import Runtime, bookkeeping, shortcoming, together
from thinksolve.nodes.solve import read_sample
from thinksolve.nodes.state import Update
from thinksolve.prompts.template import pose
from thinksolve.providers.role import ModelLike, as_role
from thinksolve.records import Result, Sample

REWRITES = 2
REWRITER_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Examiners(Runtime):
    rewriter: BoundModel | None = None

    @property
    def models(self) -> list[BoundModel]:
        return [*super().models, *filter(None, [self.rewriter])]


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


def build_examining_graph(rewriter: ModelLike | None, config: Config) -> Runnable[Any, Any]:
    rewriting = None
    if rewriter is not None:
        role = as_role(rewriter)
        if role.temperature is None:
            role = role.model_copy(update={"temperature": REWRITER_TEMPERATURE})
        binder = Binder(keys_of(config), config.prices)
        rewriting = binder.bind("rewriter", role, {"rewrite": template("rewrite")})
    runtime = answering_runtime(config.replace(selector="none"))
    solver = replace(runtime.solvers[0], templates={name: template(name) for name in FOR_CHOICES})
    examiners = Examiners(**vars(replace(runtime, solvers=(solver,))), rewriter=rewriting)
    graph = GraphBuilder(examiners, _State, Sitting, _Ended)
    graph.add_step("examine", examine)
    graph.add_edge(START, "examine")
    graph.add_edge("examine", END)
    return graph.finish("lepe-collect", None)


async def examine(runtime: Examiners, sitting: Sitting, config: RunnableConfig) -> Update:
    item, solver = sitting["item"], runtime.solvers[0]
    question, calls, thought = item.question, [], None
    if runtime.thinker and sitting["with_plan"]:
        calls.append(await runtime.ask(runtime.thinker, "think", config, question=pose(question)))
        thought = read_plan(_whole_text(calls[-1]))
    is_replay = solver.provider.is_recorded
    randoms = {n: Random(f"{runtime.policy.seed} {n} {pose(question)}") for n in sitting["indexes"]}
    rewrites = range(REWRITES if runtime.rewriter and not is_replay else 0)
    drawn = {index: random.choice([None, *rewrites]) for index, random in randoms.items()}
    stems: dict[int | None, str | None] = {}
    # A rewrite costs as much as an attempt, so only those that are drawn are written.
    for n in rewrites:
        if runtime.rewriter and n in drawn.values():
            call = await runtime.ask(runtime.rewriter, "rewrite", config, n, question=question.text)
            calls.append(call)
            stems[n] = faithful_rewrite(question.text, _whole_text(call))
    names = FOR_CHOICES if question.choices else FOR_ANY_QUESTION
    first = Random(f"{runtime.policy.seed} {question.text}").randrange(len(names))

    async def attempt(index: int) -> Attempt | None:
        random, stem = randoms[index], stems.get(drawn[index])
        # A plan may name an option by its label.
        mutation = mutate(question, random, stem, keep_options=bool(thought) or is_replay)
        name = names[(first + index) % len(names)]
        values = {"question": pose(mutation.shown), "thought": thought}
        calls.append(call := await runtime.ask(solver, name, config, index, **values))
        sample = read_sample(runtime, solver, call, mutation.shown, index)
        return _graded(sample, mutation, item, name) if call.reply else None

    attempts = list(filter(None, await together(map(attempt, sitting["indexes"]))))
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
    key = SHORT.key(item.gold, item.question, item.aliases)
    if answer and choices:
        shown = [answer] if answer in choices else answer.split(", ")
        chosen = {mutation.originals.get(label) for label in shown}
        labels = [label for label in item.question.choices or () if label in chosen]
        original = None if None in chosen else ", ".join(labels)
        right = original is not None and key.accepts_vote(original, [])
        answer = original or choices.get(answer, answer)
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
