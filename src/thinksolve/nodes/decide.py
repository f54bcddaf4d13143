"""Decide: put the result together, and say why if there is no answer."""

from collections import Counter

from thinksolve.nodes.cast import Cast
from thinksolve.nodes.solve import plan_and_solution
from thinksolve.nodes.state import State, Update, Working
from thinksolve.records import Failure, Result


def decide(cast: Cast, state: State) -> Update:
    tally, chosen = state["tally"], state["chosen"]
    known: Update = {
        "votes": tally.votes,
        "samples": state["samples"],
        "usage": state["usage"],
        "warnings": state["warnings"],
        "failures": state["failures"],
    }
    if chosen is None:
        result = Result(
            status="abstained" if tally.voters else "failed",
            reason=why_no_answer(state),
            thought=state["thought"],
            **known,
        )
        return {"result": result}
    answer = next(answer for answer, given in state["ballots"].items() if chosen.index in given)
    plan, solution = plan_and_solution(cast, state, chosen)
    result = Result(
        answer=answer,
        status="answered",
        decided_by=state["decided_by"],
        # A lone sample agrees with itself, which is no evidence.
        confidence=tally.share(answer) if tally.voters > 1 else None,
        thought=plan,
        solution=solution,
        verdict=state["verdict"],
        **known,
    )
    return {"result": result}


def why_no_answer(state: Working) -> str:
    outcomes = Counter(sample.outcome for sample in state["samples"])
    if set(outcomes) <= {"failed"}:
        return str(_most_telling(state["failures"]))
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    hint = " Allow longer replies with --max-tokens." if outcomes["truncated"] else ""
    return f"No sample gave a readable answer ({counts}).{hint}"


def _most_telling(failures: list[Failure]) -> Failure:
    return next((failure for failure in failures if failure.is_setup_fault), failures[-1])
