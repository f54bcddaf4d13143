"""The column names that people use, whatever their case, spacing and punctuation."""

from __future__ import annotations

import re
import unicodedata
from string import ascii_lowercase
from typing import Literal, NamedTuple

Field = Literal["question", "gold", "choices", "context", "id"]

# A sure name means one thing. A likely name counts only when the file has no sure one.
_SURE: dict[Field, str] = {
    "question": "question questions problem problems prompt prompts questiontext problemtext "
    "problemstatement squestion stem 问题 题目 题干 問題",
    "gold": "answer answers gold target goldanswer correctanswer expectedanswer finalanswer "
    "referenceanswer answerkey groundtruth lsolutions 答案 正确答案 标准答案",
    "choices": "choices options answerchoices answeroptions 选项",
    "context": "context passage 上下文",
    "id": "id",
}
_LIKELY: dict[Field, str] = {
    "question": "query input text instruction q frage pregunta",
    "gold": "correct correctoption expected label",
    "choices": "",
    "context": "body paragraph article background",
    "id": "qid uid uuid uniqueid questionid problemid questionno questionnumber idx iindex "
    "编号 序号 题号",
}
_OPTION = re.compile(r"(option|choice|answer|opt|ans|op|选项|)([a-z]|[0-9]{1,2})")
_REMARK = re.compile(r"\([^()]*\)\s*$|\[[^\[\]]*\]\s*$")
_LONGEST_NAME = 100


class Meaning(NamedTuple):
    field: Field
    sure: bool


class OptionName(NamedTuple):
    """`Option B` is position 1 of the family `option`; `choice2` is position 2 of `choice#`."""

    family: str
    position: int


_MEANINGS = {
    name: Meaning(field, sure)
    for sure, known in ((True, _SURE), (False, _LIKELY))
    for field, names in known.items()
    for name in names.split()
}


def plain_name(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name[:_LONGEST_NAME]).casefold()
    return "".join(char for char in folded.replace("#", "no") if char.isalnum())


def meaning_of(name: str) -> Meaning | None:
    if len(name) > _LONGEST_NAME:
        return None
    if meaning := _MEANINGS.get(plain_name(name)):
        return meaning
    remarked = _MEANINGS.get(plain_name(_REMARK.sub("", name)))  # "Question (English)"
    return remarked and Meaning(remarked.field, sure=False)


def option_name(name: str) -> OptionName | None:
    match = _OPTION.fullmatch(plain_name(name))
    if not match:
        return None
    family, mark = match.groups()
    if not mark.isdigit():
        return OptionName(family, ascii_lowercase.index(mark))
    # Bare numbers and `answer1, answer2` are seldom options.
    return OptionName(f"{family}#", int(mark)) if family not in ("", "answer", "ans") else None


def names_question(name: str, given: str | None) -> bool:
    """Whether this is the question column: the one that the user gave, or else a usual one."""
    if given is not None and not given.strip().isdecimal():
        return name == given or plain_name(name) == plain_name(given) != ""
    meaning = meaning_of(name)
    return name == given or (meaning is not None and meaning.field == "question")
