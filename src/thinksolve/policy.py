"""Policies are data: how many samples to draw, when to call the selector, what to check."""

from __future__ import annotations

from typing import Any, Literal, Self

from pydantic import Field

from thinksolve.checked import Checked

MAX_SAMPLES = 1000

ThinkMode = Literal["shared", "inline", "off"]
VerifyMode = Literal["whole", "steps", "off"]


class Policy(Checked):
    """How a question is worked. The defaults are those of `Policy.adaptive()`."""

    samples: int = Field(default=10, ge=1, le=MAX_SAMPLES)
    """The most samples to draw."""
    stop_lead: int | None = Field(default=3, ge=1)
    """Stop once the leader is this far ahead or cannot be caught. None draws all at once."""
    threshold: float = Field(default=0.5, ge=0, le=1)
    """The selector decides when the leader's share is below this."""
    select_ties: bool = True
    """Whether the selector also decides a tie. Otherwise the earliest sample wins it."""
    think: ThinkMode = "shared"
    verify: VerifyMode = "whole"
    seed: int = 0

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """Algorithm 1 of the Think-Solve-Verify paper: ten samples at once, threshold 0.5."""
        return cls(**{"stop_lead": None, "select_ties": False, **changes})

    @classmethod
    def adaptive(cls, **changes: Any) -> Self:
        """Waves of samples until the vote is settled; ties go to the selector."""
        return cls(**changes)

    def seed_for(self, sample_index: int) -> int:
        """A seed that no other sample of a question shares, in a range that servers accept."""
        return (self.seed * MAX_SAMPLES + sample_index) % (2**31 - 2) + 1
