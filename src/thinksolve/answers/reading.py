"""Turn a reply into a canonical answer."""

import re
from dataclasses import dataclass

from thinksolve.answers.thinking import split_thinking


@dataclass(frozen=True)
class Reading:
    answer: str | None
    stated_confidence: float | None = None
    refused: bool = False


def read_reply(reply: str, choices: dict[str, str] | None = None) -> Reading:
    return Reading(read_gold(split_thinking(reply)[1], choices))


def read_gold(gold: str, choices: dict[str, str] | None = None) -> str | None:
    if choices:
        labels = [word for word in re.findall(r"\w+", gold) if word in choices]
        return labels[-1] if labels else None
    numbers = re.findall(r"-?\d+(?:\.\d+)?", gold.replace(",", ""))
    return str(numbers[-1]) if numbers else None
