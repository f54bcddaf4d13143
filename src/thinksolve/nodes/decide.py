"""Decide: put the result together, and say why if it is unsure or has no answer."""

from collections import Counter

from thinksolve.confidence.doubt import doubt_about, is_vetoed, lacks_a_quorum
from thinksolve.confidence.evidence import evidence_of
from thinksolve.nodes.cast import Cast
from thinksolve.nodes.solve import plan_and_solution
from thinksolve.nodes.state import State, Update, Working
from thinksolve.records import Failure, Result, Sample

# However sure it says it is, one sample is not certainty.
MOST_FOR_ONE_SAMPLE = 0.99


def decide(cast: Cast, state: State) -> Update:
    result, policy = draft(cast, state), cast.policy
    if result.status == "failed" or policy.when_unsure == "answer":
        return {"result": result}
    doubt = result.reason or doubt_about(result, policy)
    if doubt is None:
        return {"result": result}
    unsure = result.model_copy(update={"status": "abstained", "reason": doubt})
    if cast.fallback:
        return {"unsure": unsure}
    return {"result": unsure if policy.accept is not None or is_vetoed(result, policy) else result}


def is_bound_to_escalate(cast: Cast, state: State) -> bool:
    """Whether no pick or verdict could save the vote's answer, so that both would be wasted."""
    if cast.fallback is None or cast.asks_a_person:
        return False
    if cast.calibration and cast.policy.accept is not None:
        return False  # Either one can raise a calibrated confidence.
    return "unsure" in decide(cast, state)


def stated_by(sample: Sample) -> float | None:
    stated = sample.stated_confidence
    return None if stated is None else min(stated, MOST_FOR_ONE_SAMPLE)


def draft(cast: Cast, state: State) -> Result:
    """The result as it stands, before any doubt is acted on."""
    tally, chosen = state["tally"], state["chosen"]
    known: Update = {
        "votes": tally.votes,
        "samples": state["samples"],
        "usage": state["usage"],
        "warnings": state["warnings"],
        "failures": state["failures"],
    }
    if chosen is None:
        return Result(
            status="abstained" if tally.voters else "failed",
            reason=why_no_answer(state),
            thought=state["thought"],
            **known,
        )
    answer = next(answer for answer, given in state["ballots"].items() if chosen.index in given)
    plan, solution = plan_and_solution(cast, state, chosen)
    result = Result(
        answer=answer,
        status="answered",
        decided_by=state["decided_by"],
        # A lone sample agrees with itself, which is no evidence.
        confidence=tally.share(answer) if tally.voters > 1 else stated_by(chosen),
        thought=plan,
        solution=solution,
        verdict=state["verdict"],
        **known,
    )
    # No calibration has seen how a person picks, or a vote that an outage emptied.
    is_unlike_its_labels = result.decided_by == "human" or lacks_a_quorum(result, cast.policy)
    if cast.calibration is None or is_unlike_its_labels:
        return result
    probability = cast.calibration.formula.probability(evidence_of(result))
    return result.model_copy(update={"confidence": probability, "calibrated": True})


def why_no_answer(state: Working) -> str:
    outcomes = Counter(sample.outcome for sample in state["samples"])
    if set(outcomes) <= {"failed"}:
        return str(_most_telling(state["failures"]))
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    hint = " Allow longer replies with --max-tokens." if outcomes["truncated"] else ""
    return f"No sample gave a readable answer ({counts}).{hint}"


def _most_telling(failures: list[Failure]) -> Failure:
    return next((failure for failure in failures if failure.is_setup_fault), failures[-1])
