"""Escalate: a stronger model answers afresh, and its answer replaces the unsure one."""

from langchain_core.runnables import RunnableConfig

from thinksolve.nodes.cast import Cast, bookkeeping, shortcoming
from thinksolve.nodes.decide import stated_by
from thinksolve.nodes.solve import read_sample, worked_solution
from thinksolve.nodes.state import State, Update
from thinksolve.prompts.template import pose


async def escalate(cast: Cast, state: State, config: RunnableConfig) -> Update:
    task, unsure = state["task"], state["unsure"]
    assert cast.fallback is not None and unsure is not None
    # It sees neither the plan nor the votes, which may be what went wrong.
    call = await cast.ask(cast.fallback, "without_plan", config, question=pose(task))
    sample, update = read_sample(cast, cast.fallback, call, task, 0), bookkeeping(call)
    changes: Update = {
        "fallback": sample,
        "usage": unsure.usage + update["usage"],
        "failures": unsure.failures + update["failures"],
    }
    if sample.answer is None:
        cause = shortcoming(call) or "gave no readable answer"
        changes["reason"] = f"{unsure.reason} {call.failure or f'The fallback {cause}.'}"
    else:
        # The plan, the verdict and the confidence belonged to the answer that this replaces.
        changes |= {
            "answer": sample.answer,
            "status": "escalated",
            "decided_by": "fallback",
            "solution": worked_solution(sample),
            "thought": None,
            "verdict": None,
            "confidence": stated_by(sample),
            "calibrated": False,
        }
    return update | {"result": unsure.model_copy(update=changes)}
