from math import log
from types import SimpleNamespace

import pytest
import torch

from thinksolve.lepe.encoding import Encoded
from thinksolve.lepe.loss import Loss, collate, in_even_batches

LOW, HIGH = 1, 2
ROWS = [Encoded([0, LOW], [0, 1], 1, 0.2), Encoded([0, 0, HIGH], [0, 0, 1], 2, 0.8)]


def loss_of(rows, weight, low, high):
    chances = torch.tensor([0, low, high, 1 - low - high]).clamp(min=1e-9)

    def model(input_ids, logits_to_keep, **_):
        return SimpleNamespace(logits=chances.log().expand(len(input_ids), len(logits_to_keep), -1))

    return float(Loss(ROWS, weight)(model, **collate(rows)))


@pytest.mark.parametrize("weight", [1, 0.5])
def test_with_no_extra_weight_it_is_the_papers_loss(weight):
    assert loss_of(ROWS[:1], weight, low=0.25, high=0.75) == pytest.approx(-log(0.25))


def test_extra_weight_goes_to_the_error_of_the_mean():
    mean = 0.25 * 0.2 + 0.75 * 0.8
    error = -(0.2 * log(mean) + 0.8 * log(1 - mean))
    expected = (-log(0.25) + 9 * error) / 10
    assert loss_of(ROWS[:1], 10, low=0.25, high=0.75) == pytest.approx(expected)


def test_a_digit_that_no_row_has_is_punished_at_the_full_weight():
    assert loss_of(ROWS, 30, 0.25, 0.25) - loss_of(ROWS, 30, 0.5, 0.5) == pytest.approx(log(2))


def test_rows_of_different_lengths_lose_together_what_they_lose_alone():
    alone = [loss_of([row], 30, 0.3, 0.6) for row in ROWS]
    assert loss_of(ROWS, 30, 0.3, 0.6) == pytest.approx(sum(alone) / 2)


@pytest.mark.parametrize("count", [1, 3, 40, 41, 43])
def test_every_row_comes_once_and_each_batch_has_the_same_mix(count):
    rows = [Encoded([n], [1], 0, float(n % 2)) for n in range(count)]
    ordered = in_even_batches(rows, 4, seed=0)
    assert sorted(ordered, key=lambda row: row.tokens) == rows
    sums = [sum(row.confidence for row in ordered[n : n + 4]) for n in range(0, count - 11, 4)]
    assert all(1 <= each <= 2 for each in sums)
    assert count < 40 or ordered != in_even_batches(rows, 4, seed=1)
