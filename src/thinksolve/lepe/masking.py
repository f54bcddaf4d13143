"""A training row as tokens, each with its weight in the loss."""

import re
from dataclasses import dataclass
from typing import Any

from thinksolve.errors import InputError
from thinksolve.lepe.building import CONFIDENCE_OPENING
from thinksolve.lepe.folder import TrainingRow
from thinksolve.prompts.template import Turn, as_transcript

_SENTENCE = re.compile(rf"(?s)(.*?)(\n?{CONFIDENCE_OPENING})(\d+(?:\.\d+)?)%\.\s*")


@dataclass(frozen=True)
class Encoded:
    tokens: list[int]
    weights: list[float]


def encode(row: TrainingRow, tokenizer: Any, confidence_weight: float) -> Encoded:
    """The prompt weighs nothing, nor does a wrong answer. The number's first token weighs most."""
    *asked, reply = row.messages
    parts = _SENTENCE.fullmatch(reply.content)
    if reply.role != "assistant" or parts is None:
        raise InputError(
            f"The row '{row.id}' must end with an assistant's message, and that with a sentence "
            f"such as '{CONFIDENCE_OPENING}61.5%.'"
        )
    answer, opening, percent = parts.groups()
    # With two digits before the point, the first token tells the size: 100 and 12.5 start alike.
    number = f"{min(float(percent), 99.9):04.1f}"
    prompt, ending = _frame(tokenizer, [Turn(m.role, m.content) for m in asked])
    found = tokenizer(
        f"{prompt}{answer}{opening}{number}%.{ending}",
        add_special_tokens=not tokenizer.chat_template,
        return_offsets_mapping=True,
    )
    sentence_at = len(prompt) + len(answer)
    number_at = sentence_at + len(opening)
    learns_answer = row.confidence > 0 if row.learn_answer is None else row.learn_answer

    def weight(start: int, end: int) -> float:
        if start <= number_at < end:
            return confidence_weight
        return float(end > len(prompt) if learns_answer else start >= sentence_at)

    return Encoded(list(found["input_ids"]), [weight(*span) for span in found["offset_mapping"]])


def _frame(tokenizer: Any, turns: list[Turn]) -> tuple[str, str]:
    """What comes before a reply when the model is served, and what ends one."""
    if not tokenizer.chat_template:
        return as_transcript(turns)[0], tokenizer.eos_token
    messages = [{"role": speaker, "content": text} for speaker, text in turns]
    prompt = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    replied = [*messages, {"role": "assistant", "content": "REPLY"}]
    after = tokenizer.apply_chat_template(replied, tokenize=False).rpartition("REPLY")[2]
    return prompt, after.strip() or tokenizer.eos_token
