"""Answering many questions at once, and stopping when more would be a waste."""

import asyncio
import hashlib
import json
import math
import queue
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from langchain_core.runnables import Runnable

from thinksolve.errors import BudgetReached, InputError, ModelError, ThinksolveError
from thinksolve.graph.plumbing import CastGraph
from thinksolve.models.account import ACCOUNT_KEY, Account
from thinksolve.models.loop import run_blocking, start
from thinksolve.nodes.cast import Cast
from thinksolve.records import Failure, Question, Reply, Result

# The first question goes alone for this long, so that a bad key costs one request.
HEAD_START_SECONDS = 1.0
# How far a run may get ahead of a stuck question, whose successors wait in memory.
MAX_LOOKAHEAD = 2000
OUTAGE_QUESTIONS = 20
_SERVER_TROUBLE = ("server", "timeout", "broken_reply", "rate_limit")
_POLL_SECONDS = 0.25
_GUESSED_PROMPT_TOKENS = 2000


class Batch:
    """One run of one graph. With a store, spending is carried over between its starts."""

    def __init__(
        self,
        graph: Runnable[Any, Any],
        questions: Sequence[Question],
        name: str,
        budget: float | None,
    ) -> None:
        self._graph, self._questions = graph, questions
        self._cast = cast = cast_of(graph)
        _check_budget(cast, budget)
        self._run_key = _run_key(name, cast)
        store = cast.caller.store
        spent_before = store.spent_by(self._run_key) if store else 0.0
        self.account = Account(budget, spent_before, self._save_spending, self._note_setup_fault)
        self._width = cast.caller.concurrency or min(
            seat.backend.questions_at_once for seat in cast.solvers
        )
        self._running: dict[int, Future[Result]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._ended: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._stop: ThinksolveError | None = None
        self._failed_in_a_row = 0
        self._dearest_question: float | None = None

    @property
    def prices_are_known(self) -> bool:
        return all(seat.price for seat in self._cast.seats) and not self.account.has_unknown_costs

    def results(self, tick: Callable[[], object]) -> Generator[tuple[int, Result], None, None]:
        """Each question's index and result as it finishes. Raises if the run stops early."""
        started = 0
        alone_until = time.monotonic() + HEAD_START_SECONDS
        all_went_well = True
        try:
            while self._running or (started < len(self._questions) and not self._stop):
                while started < len(self._questions) and self._has_room(started, alone_until):
                    self._start(started)
                    started += 1
                if finished := self._next_finished():
                    alone_until = 0.0
                    all_went_well &= not finished[1].failures
                    yield finished
                    if started < len(self._questions):
                        self._watch_for_an_outage(finished[1])
                elif isinstance(self._stop, ModelError):
                    break
                else:
                    tick()
        finally:
            run_blocking(self._cancel_calls())
        if self._stop:
            raise self._stop
        if all_went_well:
            self._save_spending(0.0)  # The run is over, so its next start is a new one.

    def _has_room(self, index: int, alone_until: float) -> bool:
        if self._stop:
            return False
        if not self._running:
            return True
        if time.monotonic() < alone_until or len(self._running) >= self._width:
            return False
        if index - next(iter(self._running)) >= MAX_LOOKAHEAD:
            return False
        if self.account.budget is None:
            return True
        # Money that is running out should finish a few questions, not begin many.
        each = _guess_cost(self._cast) if self._dearest_question is None else self._dearest_question
        return each * (len(self._running) + 1) <= self.account.budget - self.account.settled

    def _start(self, index: int) -> None:
        self._running[index] = start(self._answer(self._questions[index]))
        self._running[index].add_done_callback(lambda _: self._ended.put(index))

    async def _answer(self, question: Question) -> Result:
        if task := asyncio.current_task():
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        asked = {
            "question": question.text,
            "choices": question.choices,
            "context": question.context,
        }
        output = await self._graph.ainvoke(asked, {"configurable": {ACCOUNT_KEY: self.account}})
        result: Result = output["result"]
        return result

    def _next_finished(self) -> tuple[int, Result] | None:
        """Wait a moment for a result. Questions that were cut short give none."""
        with suppress(queue.Empty):
            while self._running:
                index = self._ended.get(timeout=_POLL_SECONDS)
                try:
                    result = self._running.pop(index).result()
                except BudgetReached as reached:
                    self._stop = self._stop or reached
                    continue
                if any(failure.is_setup_fault for failure in result.failures):
                    continue
                if result.status != "failed" and result.usage.cost is not None:
                    self._dearest_question = max(self._dearest_question or 0, result.usage.cost)
                return index, result
        return None

    def _watch_for_an_outage(self, result: Result) -> None:
        down = result.status == "failed" and result.failures[-1].kind in _SERVER_TROUBLE
        self._failed_in_a_row = self._failed_in_a_row + 1 if down else 0
        if self._failed_in_a_row >= OUTAGE_QUESTIONS:
            self._stop = ModelError(
                f"{OUTAGE_QUESTIONS} questions in a row failed. {result.reason}"
            )

    async def _cancel_calls(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _note_setup_fault(self, failure: Failure) -> None:
        if not isinstance(self._stop, ModelError):
            self._stop = ModelError(str(failure))

    def _save_spending(self, dollars: float) -> None:
        if store := self._cast.caller.store:
            store.record_spending(self._run_key, dollars)


def cast_of(graph: object) -> Cast:
    builder = getattr(graph, "builder", None)
    if not isinstance(builder, CastGraph) or "vote" not in builder.nodes:
        raise InputError("The graph must be one that build_graph returned.")
    if getattr(graph, "checkpointer", None):
        raise InputError(
            "A run resumes from a store. Build its graph with store=, no checkpointer."
        )
    return builder.cast


def _check_budget(cast: Cast, budget: float | None) -> None:
    if budget is None:
        return
    if not (isinstance(budget, int | float) and 0 <= budget < math.inf):
        raise InputError("The budget must be a number of dollars, zero or more.")
    for seat in cast.seats:
        if seat.price is None:
            raise InputError(
                f"A budget needs prices, and that of {seat.backend.label} is unknown. Give it in "
                f"dollars per million tokens: --price {seat.backend.name}=IN,OUT."
            )
        if not seat.max_tokens and seat.price(Reply(text="", input_tokens=0, output_tokens=1)):
            raise InputError(
                f"A budget needs a limit on each reply, and {seat.backend.label} has none. "
                "Give it one with Role(model, max_tokens=...)."
            )


def _guess_cost(cast: Cast) -> float:
    """A high guess at one question's cost, for use until one has finished."""
    dearest_call = max(
        seat.price(
            Reply(text="", input_tokens=_GUESSED_PROMPT_TOKENS, output_tokens=seat.max_tokens or 0)
        )
        for seat in cast.seats
        if seat.price
    )
    return dearest_call * (cast.policy.samples + len(cast.seats))


def _run_key(name: str, cast: Cast) -> str:
    """The same name, models, prompts and policy make the same run, even if a row is edited."""
    seats = [
        [seat.backend.identity, vars(seat.sampling), list(map(vars, seat.templates.values()))]
        for seat in cast.seats
    ]
    return hashlib.sha256(json.dumps([name, cast.policy.model_dump(), seats]).encode()).hexdigest()
