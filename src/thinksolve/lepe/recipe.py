"""The settings of a training run, and the paper's schedule."""

from pydantic import Field

from thinksolve.checked import Checked

BETAS = (0.9, 0.95)
# The paper rises from 1e-4 to 3e-4 over 300 of its 700 steps.
_STARTING_SHARE = 1 / 3
_WARM_UP_SHARE = 300 / 700


class Recipe(Checked):
    base: str
    full: bool = False
    rank: int = Field(default=16, ge=1)
    epochs: float = Field(default=2, gt=0, allow_inf_nan=False)
    steps: int | None = Field(default=None, ge=1)
    batch_size: int = Field(default=8, ge=1)
    learning_rate: float = Field(default=3e-4, gt=0, allow_inf_nan=False)
    confidence_weight: float = Field(default=10, gt=0, allow_inf_nan=False)
    seed: int = Field(default=0, ge=0, lt=2**32)


def share_of_rate(step: int, steps: int) -> float:
    warmed = min(1.0, step / (steps * _WARM_UP_SHARE))
    return _STARTING_SHARE + (1 - _STARTING_SHARE) * warmed
