"""Whether an answer is unsure, and why, in a sentence that a person can read."""

from thinksolve.confidence.tally import CLEAR_LEAD, Tally, is_unsettled, next_wave
from thinksolve.policy import Policy
from thinksolve.records import Result

_ROUNDING = 1e-9


def doubt_about(result: Result, policy: Policy) -> str | None:
    """Why the answer of this result is unsure. None if it is not."""
    if result.decided_by == "human":
        return None
    if is_vetoed(result, policy):
        return "The verifier rejected the work."
    tally = Tally.behind(result)
    if lacks_a_quorum(result, policy):
        return f"Only {tally.voters} of {len(result.samples)} samples came back."
    if policy.accept is None:
        if not is_unsettled(tally, len(result.samples), policy):
            return None
        if tally.voters == 1:
            return "One sample settles no vote, and no acceptance level is set."
        counts = " to ".join(map(str, [*tally.votes.values(), 0][: max(2, len(tally.votes))]))
        return f"The vote was still unsettled after {len(result.samples)} samples ({counts})."
    if reaches(result.confidence, policy.accept):
        return None
    if result.confidence is None:
        return (
            "One sample that states no confidence cannot reach the acceptance level of "
            f"{_percent(policy.accept, 1)}."
        )
    places = next((n for n in (1, 2, 4) if policy.accept - result.confidence >= 10 ** -(n + 2)), 7)
    return (
        f"The confidence of {_percent(result.confidence, places)} ({basis_of(result)}) is below "
        f"the acceptance level of {_percent(policy.accept, places)}."
    )


def lacks_a_quorum(result: Result, policy: Policy) -> bool:
    """Whether failed calls left so few samples that their agreement would mislead."""
    voters = Tally.behind(result).voters
    fewest = min(CLEAR_LEAD, next_wave(Tally.of([]), 0, policy))
    return voters < min(fewest, len(result.samples))


def is_vetoed(result: Result, policy: Policy) -> bool:
    return policy.heed_verdict and result.verdict is not None and result.verdict.passed is False


def reaches(confidence: float | None, level: float) -> bool:
    return (confidence or 0.0) >= level - _ROUNDING


def basis_of(result: Result) -> str:
    """Where a result's confidence comes from."""
    if result.decided_by == "fallback":
        return "uncalibrated, as the fallback states it"
    voters = Tally.behind(result).voters
    if voters == 1 and not result.calibrated:
        return "uncalibrated, as the solver states it"
    kind = "calibrated" if result.calibrated else "uncalibrated"
    agreeing = result.votes.get(result.answer or "", 0)
    return f"{kind}, {agreeing} of {voters} sample{'s' * (voters > 1)}"


def _percent(fraction: float, places: int) -> str:
    return f"{fraction * 100:.{places}f}".rstrip("0").removesuffix(".") + "%"
