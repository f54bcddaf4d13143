"""Reading a verifier's reply leniently. What cannot be read is unknown, never a pass."""

import re
from collections.abc import Iterable

from thinksolve.answers.thinking import split_thinking
from thinksolve.records import Check

_GOOD = r"correct|right|valid|sound|true|yes|pass(?:e[sd])?"
_BAD = r"incorrect|wrong|invalid|unsound|flawed|false|no|fail(?:s|ed)?"
_JUDGEMENT = re.compile(
    rf"\b(?:(?P<bad>{_BAD})\b(?! (?:errors?|mistakes?|issues?|problems?|flaws?))"
    rf"|(?P<good>{_GOOD})\b)|(?P<bad_zh>不正确|不对|错误|有误)|(?P<good_zh>正确)",
    re.IGNORECASE,
)
_MARKER = re.compile(r"(?:verdict|judge?ment|结论|判定)\W{0,4}?(?:[:：=-]| is\b)\W*", re.IGNORECASE)
_CLAIM = re.compile(
    r"\b(?:solution|plan|step|work|reasoning|logic|calculations?|this|it|the (?:final )?answer) "
    rf"(?:is|are|looks|seems)(?:n't)? (?:\w+ ){{0,2}}\**(?:{_GOOD}|{_BAD})\**(?:[.!]|$)",
    re.IGNORECASE,
)
_NEGATION = re.compile(r"\b(?:not|never)\b|n't", re.IGNORECASE)
_HEDGE = re.compile(
    r"\b(?:part(?:ial)?ly|mostly|almost|maybe|perhaps|possibly|unsure|unclear|uncertain|unknown"
    r"|cannot|can't|unable|whether|if|not sure)\b|\?|无法|是否|部分",
    re.IGNORECASE,
)
_BOTH_OFFERED = re.compile(
    r"correct\W*(?:or\W*(?:verdict\W*)?|[/|] ?)(?:in)?correct", re.IGNORECASE
)
_CLAUSE_END = re.compile(r"[.,;:。，\n(]| [-–—] | because | since | as ")


def read_verdict(reply: str) -> Check:
    visible = split_thinking(reply)[1].strip()
    markers = list(_MARKER.finditer(visible))
    if not markers:
        return Check(passed=_unmarked(visible), reason=visible or None)
    last = markers[-1]
    line_start = visible.rfind("\n", 0, last.start()) + 1
    stated = visible[last.end() :]
    echoed = _BOTH_OFFERED.search(visible[line_start : last.end() + 40])
    passed = None if echoed else _judgement(_CLAUSE_END.split(stated, maxsplit=1)[0])
    reason = visible[: last.start()].rstrip("#* \n") or stated.partition("\n")[2].strip()
    return Check(passed=passed, reason=reason or None)


def all_pass(judgements: Iterable[bool | None]) -> bool | None:
    """One failure fails the whole; short of that, one unknown leaves it unknown."""
    found = set(judgements)
    if False in found:
        return False
    return True if found == {True} else None


def _unmarked(text: str) -> bool | None:
    """A reply that opens or closes with a bare judgement, or says plainly that the work is so."""
    sentences = [part.strip() for part in re.split(r"(?<=[.!?。\n])", text) if part.strip()]
    if not sentences:
        return None
    bare = (_CLAUSE_END.split(sentences[0], maxsplit=1)[0], sentences[-1])
    found = {_judgement(part) for part in bare if _JUDGEMENT.fullmatch(part.strip("*_`.!。 "))}
    for sentence in sentences:
        if (claim := _CLAIM.search(sentence)) and not _HEDGE.search(sentence):
            found.add(_judgement(claim[0]))
    # Praise for one part says nothing of a reply that goes on to object.
    objects = re.search(r"\b(?:but|however|although)\b", text, re.IGNORECASE)
    return found.pop() if len(found) == 1 and not (objects and True in found) else None


def _judgement(clause: str) -> bool | None:
    word = _JUDGEMENT.search(clause)
    if word is None or _HEDGE.search(clause):
        return None
    good = bool(word["good"] or word["good_zh"])
    if _NEGATION.search(clause[: word.start()]):
        return False if good else None
    return good
