"""Separate a reasoning model's private thinking from what it tells the user."""

import re

_TAG = re.compile(
    r"</?(?:think|thinking|thought|seed:think)>|\[/?(?-i:THINK)\]|◁/?think▷"
    r"|<\|(?:begin|end)_of_thought\|>",
    re.IGNORECASE,
)


def split_thinking(reply: str) -> tuple[str, str]:
    """Return the thinking and the visible text of a reply.

    An unclosed block is thinking to the end. A lone closing tag ends thinking that began
    with the reply, because some chat templates put the opening tag in the prompt.
    """
    thinking: list[str] = []
    visible: list[str] = []
    inside = False
    start = 0
    for tag in _TAG.finditer(reply):
        closes = "/" in tag[0] or "end_" in tag[0].lower()
        (thinking if inside else visible).append(reply[start : tag.start()])
        if closes and not inside:
            thinking.extend(visible)
            visible.clear()
        inside = not closes
        start = tag.end()
    (thinking if inside else visible).append(reply[start:])
    return _join(thinking), _join(visible)


def _join(parts: list[str]) -> str:
    return "\n".join(part.strip() for part in parts if part.strip())
