"""Find the confidence that a reply states, and take it out of the text."""

import re

_AMOUNT = (
    r"(?:about |around |roughly |approximately |at least |over |~|约)?"
    r"(?P<amount>\d{1,3}(?:\.\d{1,20})?|\.\d{1,20})(?!\d)"
    r"(?: ?(?P<percent>\\?%|percent)| ?(?:/|out of) ?(?P<scale>\d{1,3}))?"
)
_KIND = r"(?:confidence|certainty)(?:[ _](?:level|score|rating))?"
_SUBJECT = r"(?: (?:in|for|on|that) (?:this|that|the|my|it)(?: [a-z]{1,12}){0,4}?)?"
_STATEMENTS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b(?:(?:and|with) )?(?:(?:my|a|overall) (?:level of )?{_KIND}{_SUBJECT}"
        rf" ?(?:is|of|at|would be|[:=])?|{_KIND}[\"']?(?: \([^()\n]{{1,12}}\))? ?[:=]"
        rf"|(?:the )?confidence{_SUBJECT}(?: is| of)?)(?: -)?[ \n:]{{0,3}}[\"'$]?{_AMOUNT}[\"'$]?",
        rf"(?:\b(?:(?:and|but) )?(?:I am|I'm|I feel|with) )?(?<![\d.]){_AMOUNT}(?<=[%t]) "
        r"(?:sure|certain|confident|confidence|certainty)\b(?! (?:interval|level|bound|limit))"
        r"(?: (?:of|about|in) (?:this|that|it|my answer)\b(?: answer)?| that\b)?",
        rf"(?:there(?: is|'s) )?(?:an? )?(?<![\d.]){_AMOUNT} (?:chance|probability) (?:that |of )?"
        r"(?:I am|I'm|(?:this|it|that|(?:my|this|the) answer) is|being) (?:right|correct)",
        rf"<confidence> ?{_AMOUNT} ?</confidence>",
        rf"(?:我的?|我对.{{1,8}}的)?(?:置信度|信心|把握|可信度|自信度"
        rf"|确信度)大?约?[是为有]? ?:? ?{_AMOUNT}",
        rf"我?有 ?{_AMOUNT} ?的?(?:把握|信心)|我 ?(?P<sure>\d{{1,3}})%(?:确定|肯定)",
    )
]


def take_confidence(text: str) -> tuple[float | None, str]:
    """Return the last confidence stated, from 0 to 1, and the text without any such statement."""
    statements = sorted(
        (match for pattern in _STATEMENTS for match in pattern.finditer(text)),
        key=lambda match: match.start(),
    )
    confidence, kept, start = None, [], 0
    for statement in statements:
        if statement.start() >= start:
            kept.append(text[start : statement.start()])
            confidence = _probability(statement)
        start = max(start, statement.end())
    rest = "".join([*kept, text[start:]])
    if statements:
        rest = re.sub(r" ?[(\[] ?[)\]]|(?<=[.。]) ?[.。](?!\.)|, ?(?=[.。])|(?<= ) ", "", rest)
    return confidence, rest


def _probability(statement: re.Match[str]) -> float | None:
    if not statement["amount"]:
        return min(int(statement["sure"]) / 100, 1.0)
    amount = float(statement["amount"])
    if statement["scale"]:
        scale = int(statement["scale"])
    elif statement["percent"] or amount > 10:
        scale = 100
    else:
        # A bare 8 may be out of 10 or of 100, so it says nothing.
        scale = 1
    return round(amount / scale, 12) if scale and amount <= scale else None
