"""The settings of a training run, and its schedule."""

from typing import Self

from pydantic import Field, model_validator

from thinksolve.validation import Validated

BETAS = (0.9, 0.95)
# The paper rises from 1e-4 to 3e-4 over 300 of its 700 steps.
_STARTING_SHARE = 1 / 3
_WARM_UP_SHARE = 300 / 700
# Checkpoints store a digest that leaves these values out, whatever the defaults are.
_UNSTATED = {"epochs": 2, "batch_size": 8, "learning_rate": 3e-4, "confidence_weight": 10}


class Recipe(Validated):
    base: str
    full: bool = False
    rank: int = Field(default=16, ge=1)
    layers: int | None = Field(default=None, ge=1)
    """How many of the last layers get the adapter. By default, all."""
    int8: bool = False
    """Whether a CPU runs the frozen weights in int8."""
    epochs: float = Field(default=1, gt=0, allow_inf_nan=False)
    steps: int | None = Field(default=None, ge=1)
    batch_size: int = Field(default=4, ge=1)
    learning_rate: float = Field(default=6e-4, gt=0, allow_inf_nan=False)
    confidence_weight: float = Field(default=30, gt=0, allow_inf_nan=False)
    seed: int = Field(default=0, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _has_frozen_weights(self) -> Self:
        if self.full and (self.int8 or self.layers):
            raise ValueError("--full trains every weight, so it takes neither --layers nor --int8.")
        return self

    def as_digested(self) -> str:
        """Without the usual values, so that a release with one more setting can resume."""
        usual = {name: field.default for name, field in Recipe.model_fields.items()} | _UNSTATED
        return self.model_dump_json(exclude={name for name, value in self if value == usual[name]})


def share_of_rate(step: int, steps: int) -> float:
    """The paper's warm-up, then down to nothing, lest the last few rows shift every confidence."""
    done = step / steps
    rising = _STARTING_SHARE + (1 - _STARTING_SHARE) * done / _WARM_UP_SHARE
    return min(rising, (1 - done) / (1 - _WARM_UP_SHARE))
