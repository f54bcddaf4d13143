"""The money of one run. Before a call goes out, its worst case is set aside."""

import asyncio
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from thinksolve.errors import BudgetReached
from thinksolve.models.seat import Seat
from thinksolve.prompts.template import Turn
from thinksolve.records import Failure, Reply

ACCOUNT_KEY = "thinksolve_account"
"""Where a run puts its account in the graph's `configurable` settings."""

# No token is shorter than a byte; this covers what a chat format adds around the text.
_FORMAT_TOKENS_A_TURN = 8
_FORMAT_TOKENS = 40
_MIN_LOWERED_CAP = 64
_ROUNDING = 1e-12


@dataclass
class Hold:
    dollars: float
    lowered_cap: int | None = None
    """A token cap below the role's own, where the budget covers no more."""
    cost: float | None = None
    """Set once the true cost is known. Otherwise the whole hold counts against the budget."""


class Account:
    def __init__(
        self,
        budget: float | None = None,
        spent_before: float = 0.0,
        save: Callable[[float], None] = lambda dollars: None,
        on_setup_fault: Callable[[Failure], None] = lambda failure: None,
    ) -> None:
        self.budget = budget
        self.spent_before = spent_before
        self.spent = 0.0
        self.in_doubt = 0.0
        """The worst case of calls that may have been billed, but gave no token counts."""
        self.has_unknown_costs = False
        self.on_setup_fault = on_setup_fault
        self._save = save
        self._holds: dict[int, float] = {}
        self._dearest: dict[tuple[str, str], float] = {}
        self._released = asyncio.Event()

    @property
    def settled(self) -> float:
        """What the calls that are over have cost or may have, in every start of the run."""
        return self.spent_before + self.spent + self.in_doubt

    @property
    def committed(self) -> float:
        return self.settled + sum(self._holds.values())

    @asynccontextmanager
    async def hold(self, seat: Seat, turns: Sequence[Turn]) -> AsyncIterator[Hold]:
        hold = await self._set_aside(seat, turns)
        self._holds[id(hold)] = hold.dollars
        try:
            if hold.dollars:
                self._save(self.committed)  # So that a killed run still counts this call.
            yield hold
        finally:
            del self._holds[id(hold)]
            if hold.cost is None:
                self.in_doubt += hold.dollars
            else:
                self.spent += hold.cost
                self.note_bill(seat, hold.cost)
            self._released.set()
            if hold.dollars or hold.cost:
                self._save(self.committed)

    def note_bill(self, seat: Seat, dollars: float) -> None:
        """Learn what this seat's calls cost, from a new reply or a stored one."""
        kind = seat.role, seat.backend.label
        self._dearest[kind] = max(dollars, self._dearest.get(kind, 0.0))

    def refusal(self) -> BudgetReached:
        return BudgetReached(
            f"The budget of ${self.budget:g} cannot cover the next call. "
            "Run the same command with a higher --budget to go on."
        )

    async def _set_aside(self, seat: Seat, turns: Sequence[Turn]) -> Hold:
        price, cap = seat.price, seat.max_tokens
        if self.budget is None or price is None:
            return Hold(0.0)
        read = _FORMAT_TOKENS + sum(len(text.encode()) + _FORMAT_TOKENS_A_TURN for _, text in turns)

        def worst_case(written: int) -> float:
            return price(Reply(text="", input_tokens=read, output_tokens=written))

        while True:
            # A server may bill for more than we can see, so past bills set a floor.
            dearest = self._dearest.get((seat.role, seat.backend.label), 0.0)
            needed = max(worst_case(cap or 0), dearest)
            left = self.budget - self.committed + _ROUNDING
            if needed <= left or not needed:
                return Hold(needed)
            if not any(self._holds.values()):
                break
            self._released.clear()
            await self._released.wait()
        # The role's cap is far above most replies, so a lower one may still let the call finish.
        affordable = bisect_right(range(cap or 0), left, key=worst_case) - 1
        if affordable < _MIN_LOWERED_CAP or dearest > left:
            raise self.refusal()
        return Hold(max(worst_case(affordable), dearest), lowered_cap=affordable)
