"""Plans: keeping the answer out of one, and parting an inline plan from its solution."""

import re

from thinksolve.answers.thinking import split_thinking

_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?] )|(?<=\d[.!?] )(?<!^\d\. )|(?<=[。\n])", re.MULTILINE)
_GIVES_AN_ANSWER = re.compile(
    r"(?:(?i:\banswer\**(?: is| would be| will be|:| =))|答案[是为：:])[\s:*$€£(\\-]{0,8}"
    r"(?:\d|[A-J](?!\w| [a-z])|(?i:yes|no|true|false)\W{0,4}$)"
    r"|\\boxed\{[^}]|^#### -?\d[\d,.]*\s*$"
)
_HEADING = r"[#* ]{{0,8}}(?:{})\**(?:[:：]\**|[ \t]*$)"
_PLAN_HEADING = re.compile(_HEADING.format("plan|thought"), re.IGNORECASE | re.MULTILINE)
_SOLUTION_HEADING = re.compile(
    r"(?:^|(?<=\.))" + _HEADING.format("solution"), re.IGNORECASE | re.MULTILINE
)


def read_plan(reply: str) -> str | None:
    """The plan, less any sentence that announces an answer, which every solver would copy."""
    sentences = _SENTENCE_END.split(split_thinking(reply)[1])
    kept = "".join(sentence for sentence in sentences if not _GIVES_AN_ANSWER.search(sentence))
    return _without_heading(kept.strip())


def split_inline(reply: str) -> tuple[str | None, str]:
    """The plan and the solution of a reply that has both. With no headings, all is solution."""
    heading = _SOLUTION_HEADING.search(reply)
    if heading and (solution := reply[heading.end() :].strip()):
        return _without_heading(reply[: heading.start()].strip()), solution
    first_line, _, rest = reply.strip().partition("\n")
    plan = _without_heading(first_line)
    if _PLAN_HEADING.match(first_line) and plan and rest.strip():
        return plan, rest.strip()
    return None, reply


def _without_heading(plan: str) -> str | None:
    heading = _PLAN_HEADING.match(plan)
    return (plan[heading.end() :].strip() if heading else plan) or None
