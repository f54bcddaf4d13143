"""What training makes smaller: the text's loss, and the error of the confidence that is read.

A change to the weights moves every row's confidence far more than it tells rows apart. Chance
differences between batches then drown what there is to learn, so both the loss and the batches are
made to vary little by chance.
"""

import math
from collections.abc import Sequence
from random import Random
from statistics import fmean
from typing import Any

import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from thinksolve.lepe.encoding import Encoded

_LEAST_DOUBT = 1e-3


def in_even_batches(rows: Sequence[Encoded], size: int, seed: int) -> list[Encoded]:
    """Shuffled so that every batch has much the same mix of confidences."""
    random, count = Random(seed), math.ceil(len(rows) / size)
    ranked = sorted(random.sample(rows, len(rows)), key=lambda row: row.confidence)
    batches = [ranked[first::count] for first in random.sample(range(count), count)]
    return [row for batch in sorted(batches, key=len, reverse=True) for row in batch]


def collate(rows: Sequence[Encoded]) -> dict[str, Any]:
    # Padding follows a row and weighs nothing, so no token that counts can see it.
    return {
        "tokens": pad_sequence([torch.tensor(row.tokens) for row in rows], batch_first=True),
        "weights": pad_sequence([torch.tensor(row.weights) for row in rows], batch_first=True),
        "number_at": torch.tensor([row.number_at for row in rows]),
        "confidence": torch.tensor([row.confidence for row in rows]),
    }


class Loss:
    """The number's first token counts once as text. The rest of its weight goes to its mean."""

    def __init__(self, rows: Sequence[Encoded], confidence_weight: float) -> None:
        labels: dict[int, list[float]] = {}
        for row in rows:
            labels.setdefault(row.tokens[row.number_at], []).append(row.confidence)
        self._first_tokens = list(labels)
        values = torch.tensor([fmean(each) for each in labels.values()])
        self._values = values.clamp(_LEAST_DOUBT, 1 - _LEAST_DOUBT)
        self._extra = confidence_weight - 1
        # One divisor for every batch makes accumulating, and several processes, change nothing.
        self._weight_of_a_row = fmean(sum(row.weights) for row in rows) + self._extra

    def __call__(
        self, model: Any, tokens: Any, weights: Any, number_at: Any, confidence: Any
    ) -> Any:
        # Predicting the prompt's tokens, over the whole vocabulary, would be wasted work.
        counted = weights[:, 1:].any(0).nonzero()[:, 0]
        logits = model(input_ids=tokens, logits_to_keep=counted, use_cache=False).logits.float()
        losses = cross_entropy(
            logits.flatten(0, 1), tokens[:, counted + 1].flatten(), reduction="none"
        ).view(len(tokens), -1)
        is_number = counted + 1 == number_at[:, None]
        text = (losses * (weights[:, counted + 1] + min(0, self._extra) * is_number)).sum()
        error = self._error(logits[is_number], confidence)
        return (text + max(0, self._extra) * error) / (len(tokens) * self._weight_of_a_row)

    def _error(self, logits: Any, confidence: Any) -> Any:
        """The log loss of the mean. A token that no row has counts for neither side."""
        logprobs, values = logits.log_softmax(1)[:, self._first_tokens], self._values.to(logits)
        right, wrong = ((logprobs + side.log()).logsumexp(1) for side in (values, 1 - values))
        return -(confidence * right + (1 - confidence) * wrong).sum()
