"""What each candidate would have answered and spent on one question, with no further call."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from thinksolve.confidence.doubt import reaches
from thinksolve.confidence.tally import is_split, is_unsettled
from thinksolve.evals.exams import Item
from thinksolve.evals.reports.correctness import AnswerKey
from thinksolve.evals.tuning.candidates import Candidate
from thinksolve.evals.tuning.sampling import Sampled, running_tallies, samples_drawn
from thinksolve.nodes.decide import stated_by
from thinksolve.records import RoleUsage

ORDERS = 10

Measure = Callable[[RoleUsage], float]


class Outcome(NamedTuple):
    right: float
    cost: float


def outcomes_of(
    item: Item, sampled: Sampled, candidates: Sequence[Candidate], solvers: int, measure: Measure
) -> list[Outcome]:
    """Means over several orders of the samples, since the first few may have been lucky.

    The selector and the verifier saw only the order that was drawn. What they changed there is
    added to the mean without them.
    """
    count = len(sampled.samples)
    # Turning by whole rounds keeps a mix of solvers in its rotation.
    starts = range(0, count, solvers)[:: -(-count // solvers // ORDERS) or 1]
    question = _Graded(item, sampled, solvers, measure)
    drawn, *others = (
        _Replay(question, start) for start in (starts if count % solvers == 0 else [0])
    )
    outcomes = []
    for one in candidates:
        helped, bare = drawn.outcome(one, helped=True), drawn.outcome(one)
        rights, costs = zip(bare, *(other.outcome(one) for other in others), strict=True)
        right, cost = fmean(rights) - bare.right, fmean(costs) - bare.cost
        outcomes.append(Outcome(helped.right + right, helped.cost + cost))
    return outcomes


class _Graded:
    """A sampled question, with the grade and the cost of each part."""

    def __init__(self, item: Item, sampled: Sampled, solvers: int, measure: Measure) -> None:
        self.sampled, self.solvers, self.measure = sampled, solvers, measure
        key, by_role = AnswerKey(item.gold, item.question.choices), sampled.usage.by_role
        self.right = {answer: key.accepts_vote(answer, sampled.samples) for answer in sampled.votes}
        self.plan_cost = measure(by_role.get("thinker", RoleUsage()))
        self.fallback = Outcome(
            sampled.fallback is not None and key.accepts_sample(sampled.fallback),
            measure(by_role.get("fallback", RoleUsage())),
        )


class _Replay:
    """The answering graph's decisions over the samples, beginning at one of them."""

    def __init__(self, question: _Graded, start: int) -> None:
        self._question, sampled = question, question.sampled
        self._samples = sampled.samples[start:] + sampled.samples[:start]
        self._tallies = running_tallies(self._samples, sampled.groups)
        costs = (question.measure(sampled.sample_usage[one.index]) for one in self._samples)
        self._costs = list(accumulate(costs, initial=question.plan_cost))
        self._sizes: dict[tuple[int, int | None], int] = {}

    def outcome(self, candidate: Candidate, *, helped: bool = False) -> Outcome:
        question, policy = self._question, candidate.policy
        if candidate.is_fallback_alone:
            return question.fallback
        stopping = policy.samples, policy.stop_lead
        if stopping not in self._sizes:
            self._sizes[stopping] = samples_drawn(self._tallies, policy, question.solvers)
        size, sampled = self._sizes[stopping], question.sampled
        tally, cost = self._tallies[size], self._costs[size]
        answer = tally.leader
        escalates = self._escalates(candidate, size, answer)
        if helped and answer is not None and not escalates:
            chosen = sampled.groups.index(answer)
            if candidate.selects and is_split(tally, policy) and size in sampled.picks:
                chosen, usage = sampled.picks[size]
                answer, cost = sampled.groups[chosen], cost + question.measure(usage)
                escalates = self._escalates(candidate, size, answer)
            if policy.heed_verdict and chosen in sampled.rejections:
                is_rejected, usage = sampled.rejections[chosen]
                escalates, cost = escalates or is_rejected, cost + question.measure(usage)
        if escalates:
            return Outcome(question.fallback.right, cost + question.fallback.cost)
        return Outcome(answer is not None and question.right[answer], cost)

    def _escalates(self, candidate: Candidate, size: int, answer: str | None) -> bool:
        tally, policy = self._tallies[size], candidate.policy
        if not (candidate.escalates and tally.voters):
            return False
        if answer is None:
            return True
        if policy.accept is None:
            return is_unsettled(tally, size, policy)
        if tally.voters > 1:
            return not reaches(tally.share(answer), policy.accept)
        lone = next(sample for sample in self._samples if sample.answer is not None)
        return not reaches(stated_by(lone), policy.accept)
