"""Select: a model reads the rival solutions of a split vote, and picks among their answers."""

import random
import re
from collections.abc import Iterator

from langchain_core.runnables import RunnableConfig

from thinksolve.answers.equality import same_answer
from thinksolve.answers.reading import read_reply
from thinksolve.models.loop import in_own_thread
from thinksolve.nodes.cast import Cast, bookkeeping, shortcoming
from thinksolve.nodes.solve import plan_and_solution
from thinksolve.nodes.state import State, Update
from thinksolve.prompts.template import pose

Candidates = dict[str, list[str]]

_SHORTEST_EXCERPT = 100
# Our own label, quoted back, would read as the selector's answer.
_QUOTED_TO_REJECT = re.compile(
    r"proposed answer:?(?:(?!proposed answer).){1,80}? is (?:wrong|incorrect|not \w+)\.?",
    re.IGNORECASE,
)


async def select(cast: Cast, state: State, config: RunnableConfig) -> Update:
    assert cast.selector is not None
    task, samples, ballots = state["task"], state["samples"], state["ballots"]
    # Models favour some positions, so the order must not follow the vote.
    order = sorted(ballots)
    random.Random(f"{cast.policy.seed} {task.text}").shuffle(order)
    candidates = {
        answer: [plan_and_solution(cast, state, samples[index])[1] for index in ballots[answer]]
        for answer in order
    }
    for shown in _ever_shorter(candidates):
        values = {"question": pose(task), "thought": state["thought"], "candidates": _show(shown)}
        call = await cast.ask(cast.selector, "select", config, 0, **values)
        if call.failure is None or call.failure.kind != "overflow":
            break
    update = bookkeeping(call)
    if call.reply is None:
        return update
    said = _QUOTED_TO_REJECT.sub("", call.reply.text)
    named = None if shortcoming(call) else read_reply(said, task.choices).answer
    picked = named if named in ballots else None
    if named and not picked and not task.choices:
        picked = await in_own_thread(lambda: _only_match(named, order))
    if picked is None:
        cause = shortcoming(call) or "picked none of the candidates"
        return update | {"warnings": [f"The selector {cause}, so the most frequent answer stands."]}
    return update | {"chosen": samples[ballots[picked][0]], "decided_by": "selector"}


def _only_match(named: str, answers: list[str]) -> str | None:
    matches = [answer for answer in answers if same_answer(named, answer)]
    return matches[0] if len(matches) == 1 else None


def _show(candidates: Candidates) -> str:
    return "\n\n".join(
        "\n".join([f"Proposed answer: {answer}", *(f"Solution: {text}" for text in solutions)])
        for answer, solutions in candidates.items()
    )


def _ever_shorter(candidates: Candidates) -> Iterator[Candidates]:
    """Everything, then less and less for a selector that overflows. Every answer always stays."""
    yield candidates
    distinct = {answer: list(dict.fromkeys(texts)) for answer, texts in candidates.items()}
    if distinct != candidates:
        yield distinct
    count = max(map(len, distinct.values()))
    while count > 1:
        count //= 2
        yield {answer: texts[:count] for answer, texts in distinct.items()}
    length = max(len(texts[0]) for texts in distinct.values())
    while (length := length // 2) >= _SHORTEST_EXCERPT:
        yield {answer: [_ending(texts[0], length)] for answer, texts in distinct.items()}
    yield {answer: [] for answer in distinct}


def _ending(text: str, length: int) -> str:
    return text if len(text) <= length else f"[...] {text[-length:]}"
