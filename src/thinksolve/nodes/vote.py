"""Vote: group equal answers, and count every sample drawn so far."""

from thinksolve.answers.equality import group_answers
from thinksolve.confidence.tally import Tally
from thinksolve.nodes.cast import Cast
from thinksolve.nodes.state import State, Update
from thinksolve.records import Question, Sample


def vote(cast: Cast, state: State) -> Update:
    return count_votes(state["samples"], state["task"])


def count_votes(samples: list[Sample], task: Question) -> Update:
    answers = [sample.answer for sample in samples if sample.answer is not None]
    groups = {label: label for label in answers} if task.choices else group_answers(answers)
    ballots: dict[str, list[int]] = {}
    for sample in samples:
        if sample.answer is not None:
            ballots.setdefault(groups[sample.answer], []).append(sample.index)
    # A call that failed says nothing about the question. A reply with no answer does.
    voters = [sample for sample in samples if sample.outcome != "failed"]
    tally = Tally.of([None if voter.answer is None else groups[voter.answer] for voter in voters])
    if tally.leader is None:
        return {"tally": tally}
    chosen = next(sample for sample in samples if sample.index == ballots[tally.leader][0])
    return {"tally": tally, "ballots": ballots, "chosen": chosen, "decided_by": "vote"}
