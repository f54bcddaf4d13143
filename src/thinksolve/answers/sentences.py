"""Split a reply into sentences, and tell what kind each is."""

import re

_END = re.compile(
    r"\n|。|(?<=[?!])(?<![\d)]!) (?=[A-Z])|(?<=\d!) (?=[A-Z][a-z ])"
    r"|(?<=\.)(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|Rs|sq|vs|No)\.)(?<!\bMrs\.)(?<!approx\.)"
    r"(?<!\b[ie]\.[eg]\.)(?<!\.\.) (?!m\.)"
    r"|(?<=\b[A-Z]\.)(?<![A-Z]\. [A-Z]\.) (?![A-Z]\.)|(?<=\bNo\.) (?!\d)"
)
_DISPLAY_MATH = re.compile(r"\\\[[^\[]{1,600}?\\\]|\$\$[^$]{1,600}\$\$")

REFUSAL = re.compile(
    r"\b(?:I|we(?! can\S* (?:not )?(?:have|buy|use|take|make|divide|split)))"
    r"(?: a?m| are|'m| really| still| simply| just)?"
    r" (?:cannot|can ?not|can't|could not|couldn't|won't|will not|unable|not able|refuse|give up"
    r"|decline|must decline|have no (?:idea|way)|(?:do not|don't) (?:know|understand|have)"
    r"|not sure|unsure|need more)\b"
    r"|\b(?:not enough|insufficient|without (?:more|further|additional)|need more|no enough"
    r"|n[o']t (?:have|give|provide|contain) (?:enough|sufficient))"
    r" (?:information|data|details|context|info)"
    r"|\b(?:information|data)(?: given| provided)? is (?:missing|insufficient|not enough)"
    r"|\b(?:can ?not|can't|could not) be (?:determined|answered|solved|calculated|computed|found)"
    r"|\b(?:impossible|not possible|no way|unable) to (?:determine|answer|solve|calculate|know|tell"
    r"|say|compute|provide|help)|\bunanswerable\b|\bplease (?:provide|clarify)\b"
    r"|\b(?:question|problem) is (?:unclear|incomplete|ambiguous|missing)|^(?:unknown|n/a)\W*$"
    r"|^(?:I'm |I am )?sorry\b|\bI apologi[sz]e, but|\bit depends on|\b(?:is|are) missing\.$"
    r"|\b(?:question|problem) does(?: not|n't) (?:say|give|provide|specify|state|tell|mention)"
    r"|无法(?:作答|回答|确定|解答|计算|求|得出|判断|解决|提供|给出)|不能(?:确定|回答)|不知道|不确定"
    r"|[件息]不[足够全]|缺少",
    re.IGNORECASE,
)
CONCLUSION = re.compile(
    r"^\W{0,3}(?:so|therefore|thus|hence|in total|altogether|finally|in conclusion|overall"
    r"|consequently|(?:this|that) means)\b|^(?:所以|因此|故|综上|即)",
    re.IGNORECASE,
)
_DANGLING = re.compile(
    r"(?:\b(?:the|an?|of|to|and|or|by|is|are|was|be|that|with|from|then|we|so|than|for|if|but"
    r"|have|has|which|because|would|will|equals|plus|minus|gives|get|her|his|their|as|at)"
    r"|[-+*/×=,:({\\]|\\[a-z]+(?<!\\pi)|[的是为和再把加减乘除以于]|然后|需要)$"
)
_PLAN = re.compile(
    r"^\W{0,3}(?:step \d+\W+)?(?:first|next|now|then|let|to (?:find|solve|calculate|get)|suppose|if"
    r"|we (?:need|must|will|know|start|are given)|I (?:need|will)|given)\b|^(?:首先|接下来|然后|先"
    r"|再|设)",
    re.IGNORECASE,
)


def split_sentences(text: str) -> list[str]:
    """Split text at line ends and full stops, which stay on their sentences."""
    text = _DISPLAY_MATH.sub(lambda block: block[0].replace("\n", " "), text)
    parts = (part.strip() for part in _END.split(text.replace("。", "。\n").replace("。", ".")))
    return [part for part in parts if re.search(r"[^\s.#*_-]", part)]


def is_finished(sentence: str) -> bool:
    """Say whether a sentence has its closing punctuation."""
    return re.search(r"[.!][\"')$]?$", sentence) is not None and not sentence.endswith("..")


def breaks_off(sentence: str) -> bool:
    """Say whether a sentence stops where no sentence can."""
    sentence = sentence.removesuffix("...").rstrip()
    if is_finished(sentence):
        return False
    return bool(_DANGLING.search(sentence[-20:])) or sentence.count("{") > sentence.count("}")


def is_plan(sentence: str) -> bool:
    """Say whether a sentence sets up work, or asks, instead of giving a result."""
    return sentence.endswith("?") or _PLAN.match(sentence) is not None
