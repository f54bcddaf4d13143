"""A training row as tokens, each with its weight in the loss."""

import re
from dataclasses import dataclass
from typing import Any

from thinksolve.errors import InputError
from thinksolve.lepe.folder import TrainingRow
from thinksolve.lepe.training_rows import CONFIDENCE_OPENING
from thinksolve.prompts.template import Turn, as_transcript
from thinksolve.providers.embedded.tokens import chat_text

_SENTENCE = re.compile(rf"(?s)(.*?)(\n?{CONFIDENCE_OPENING})(\d+(?:\.\d+)?)%\.\s*")


@dataclass(frozen=True)
class Encoded:
    tokens: list[int]
    weights: list[float]
    number_at: int
    """The place of the number's first token."""
    confidence: float


def encode(row: TrainingRow, tokenizer: Any) -> Encoded:
    """The prompt weighs nothing, nor does a wrong answer."""
    *asked, reply = row.messages
    parts = _SENTENCE.fullmatch(reply.content)
    if reply.role != "assistant" or parts is None:
        raise InputError(
            f"The row '{row.id}' must end with an assistant's message, and that with a sentence "
            f"such as '{CONFIDENCE_OPENING}61.5%.'"
        )
    answer, opening, percent = parts.groups()
    number = as_learnt(float(percent))
    prompt, ending = _frame(tokenizer, [Turn(m.role, m.content) for m in asked])
    found = tokenizer(
        f"{prompt}{answer}{opening}{number}%.{ending}",
        add_special_tokens=not tokenizer.chat_template,
        return_offsets_mapping=True,
    )
    sentence_at = len(prompt) + len(answer)
    number_at = sentence_at + len(opening)
    learns_answer = row.confidence > 0 if row.learn_answer is None else row.learn_answer
    spans = found["offset_mapping"]
    weights = [end > len(prompt) if learns_answer else start >= sentence_at for start, end in spans]
    place = next(place for place, (_, end) in enumerate(spans) if end > number_at)
    return Encoded(list(found["input_ids"]), list(map(float, weights)), place, row.confidence)


def as_learnt(percent: float) -> str:
    """With two digits before the point, the first tells the size: 100 and 12.5 start alike."""
    return f"{min(percent, 99.9):04.1f}"


def _frame(tokenizer: Any, turns: list[Turn]) -> tuple[str, str]:
    """What comes before a reply when the model is served, and what ends one."""
    if not tokenizer.chat_template:
        return as_transcript(turns)[0], tokenizer.eos_token
    replied = chat_text(tokenizer, [*turns, Turn("assistant", "REPLY")], awaits_reply=False)
    return chat_text(tokenizer, turns), replied.rpartition("REPLY")[
        2
    ].strip() or tokenizer.eos_token
