"""Decide which of the things a reply says is its final answer."""

import re

from thinksolve.answers.forms import Expression, Form, Words
from thinksolve.answers.markers import Mark, find_marks
from thinksolve.answers.notation import LONGEST_ANSWER, plain_math, trim
from thinksolve.answers.options import Options
from thinksolve.answers.parsing import parse_value, parse_words
from thinksolve.answers.prose import read_phrase, read_sentence
from thinksolve.answers.sentences import (
    CONCLUSION,
    REFUSAL,
    breaks_off,
    is_finished,
    is_plan,
    split_sentences,
)

# "The answer is correct" and "Answer: <number>" talk about an answer without giving one.
_COMMENT = re.compile(
    r"(?i)^(?:(?:indeed|also|therefore|definitely) )?(?:(?:correct|right|reasonable|consistent"
    r"|valid"
    r"|plausible|verified|confirmed|unique|the same|unchanged)"
    r"(?=\W*$|,| (?:and|as|because|since|for|with|in|by|given)\b)|based|given|obtained|found"
    r"|rounded"
    r"|expressed|supported|in (?:the|simplest|lowest|terms)|an? (?:integer|whole)|as follows|below"
    r"|above)\b(?![^:]*: ?\S)|^[<\[](?:your |final |the )*(?:answer|number|letter)|^\W*$(?<!\?)"
)
_SECOND_THOUGHT = re.compile(
    r"(?i)(?:^|[.!?,] |\n|\.\.\. ?|[.。](?=[一-鿿])| - )(?:but |oh,? )?(?:wait|actually|oops"
    r"|correction|sorry|hmm+"
    r"|no[,.]|no wait|it(?: is|'s) (?:really|actually)|hold on|on (?:reflection|second thought)"
    r"|scratch that|I (?:made an? |forgot|mis|mean|was w)"
    r"|(?:that|this)(?: is|'s| was) (?:wrong|incorrect|not (?:right|correct))|等等|不对|更正|抱歉)"
)
_ERROR_ADMITTED = re.compile(
    r"(?i)\b(?:(?:that|this|it|I)(?: is|'s| was) (?:wrong|incorrect|not (?:right|correct))|oops"
    r"|(?:can't|cannot) be right|I (?:made an? (?:\w+ )?(?:mistake|error)|forgot|mis[a-z]+)"
    r"|correction|scratch that)\b|不对|更正|[算搞]错"
)
_RESTATED = re.compile(
    r"(?i)(?:\b(?:it(?: is|'s)(?: actually| really)?|should (?:be|have been)|make that|I meant?"
    r"|correction:|correct \w+ is|(?:no|wait|sorry|actually),(?= \(?(?:[-$\d.,/]+|\w\)?)\.?$))"
    r"|应该?[是为]|更正[为:]) ?([^\n]{1,200})"
)
_CHECK = re.compile(
    r"(?i)^\W{0,3}(?:(?:let me |let's |to |we can )?(?:double.)?(?:check|verif)|验)"
)
_PLEASANTRY = re.compile(
    r"(?i)\b(?:hope|let me know|feel free|thank|happy to|glad|good luck|anything else)|希望"
)


def final_form(text: str) -> Form | None:
    """Read the final answer to an open question."""
    for mark in find_marks(text, has_options=False):
        if _is_comment(mark, text):
            continue
        if _is_void(mark):
            return None
        form = read_phrase(mark.text, enclosed=mark.enclosed)
        after = text[mark.end :]
        if correction := _correction(mark.text if not mark.enclosed else "", after):
            restated, rest = correction
            revised = read_phrase(restated) if restated else None
            if revised and isinstance(revised, Words) == isinstance(form, Words):
                return revised
            if _ERROR_ADMITTED.search(rest):
                revised = _unmarked_form(rest)
                return None if isinstance(revised, Words) else revised
        # Small models write "Answer:" and then their working.
        if _opens_working(mark, after) and (worked := _unmarked_form(after)):
            return worked
        return form
    return _unmarked_form(text)


def final_option(text: str, options: Options) -> str | None:
    """Read the label of the one option that a reply chooses."""
    for mark in find_marks(text, has_options=True):
        labels = options.read_phrase(mark.text)
        if not labels:
            # Words that name no option may be a remark, but a value is a different answer.
            form = read_phrase(mark.text)
            rejects = re.search(r"(?i)\b(?:not|none)\b|^\?$", mark.text) or REFUSAL.search(
                mark.text
            )
            if rejects or (form and not isinstance(form, Words | Expression) and _is_bare(mark)):
                return None
            continue
        if correction := _correction(mark.text if not mark.enclosed else "", text[mark.end :]):
            restated, rest = correction
            if restated and (revised := options.read_phrase(restated)):
                labels = revised
            elif _ERROR_ADMITTED.search(rest):
                labels = _unmarked_options(rest, options)
        elif re.fullmatch(r"(?:\S+ ){0,2}\S*\?|.* or", mark.text):
            # "B?" and "B or" are undecided, but an option's own text may be a question.
            return None
        return labels[0] if len(labels) == 1 else None
    labels = _unmarked_options(text, options)
    return labels[0] if len(labels) == 1 else None


def _is_comment(mark: Mark, text: str) -> bool:
    """Tell "so our answer is right" from "Answer: right"."""
    is_labelled = mark.enclosed or text[: mark.end].removesuffix(mark.text).endswith(": ")
    is_word = re.fullmatch(r"[A-Za-z]+\.?", mark.text) is not None
    if is_word and (is_labelled or not re.search(r"\d", text)):
        return False
    return _COMMENT.match(mark.text) is not None


def _is_bare(mark: Mark) -> bool:
    return parse_value(plain_math(mark.text).partition(", ")[0]) is not None


def _is_void(mark: Mark) -> bool:
    """Say whether a mark declines, asks or breaks off before it gives an answer."""
    if len(mark.text) > LONGEST_ANSWER or mark.text.endswith("?"):
        return True
    if _is_bare(mark):
        return False
    cut_off = not mark.enclosed and breaks_off(mark.text) and len(mark.text) > 1
    return cut_off or REFUSAL.search(mark.text) is not None


def _opens_working(mark: Mark, after: str) -> bool:
    if mark.enclosed or len(mark.text.split()) < 4:
        return False
    is_step = "=" in mark.text or not _is_bare(mark)
    sentences = _closing_sentences(after)
    concludes = sentences and (CONCLUSION.match(sentences[-1]) or "=" in "".join(sentences[-2:]))
    explains = re.match(r"(?i)\W*(?:explanation|reason|because|check|this is because)", after)
    return bool(is_step and concludes and not explains and not _CHECK.match(sentences[-1]))


def _correction(marked: str, after: str) -> tuple[str, str] | None:
    """Find second thoughts after an answer: any value restated in them, and their text."""
    text = marked + after
    if not (doubt := _SECOND_THOUGHT.search(text, 1 if marked else 0)):
        return None
    rest = text[doubt.start() :].lstrip(".!?,。 \n")
    restatements = [
        found[1]
        for sentence in _closing_sentences(rest)
        if not sentence.endswith("?") and (found := _RESTATED.search(sentence))
    ]
    restated = restatements[-1] if restatements else ""
    is_remark = _COMMENT.match(restated) or re.match(r"(?i)(?:not|wrong|fine|ok|good)\b", restated)
    return "" if is_remark else restated, rest


def _closing_sentences(text: str) -> list[str]:
    """Give the last sentences of a reply, without its parting words."""
    sentences = split_sentences(text)[-12:]
    while sentences and _PLEASANTRY.search(sentences[-1]) and not re.search(r"\d", sentences[-1]):
        sentences.pop()
    return sentences


def _concluding_sentences(text: str) -> list[str]:
    """Give the sentences that may state an unmarked answer, last first, in plain maths."""
    sentences = _closing_sentences(text)
    if not sentences or len(sentences[-1]) > LONGEST_ANSWER or breaks_off(sentences[-1]):
        return []
    if _gives_up(text, sentences[-1]):
        return []
    # A check after the conclusion is full of numbers that are not the answer.
    for index, sentence in enumerate(sentences):
        concluded = any(map(CONCLUSION.match, sentences[index:]))
        if index and _CHECK.match(sentence) and not concluded:
            sentences = sentences[:index]
            break
    return [plain_math(s[: LONGEST_ANSWER + 1]) for s in reversed(sentences[-3:])]


def _gives_up(text: str, last_sentence: str) -> bool:
    """Say whether a reply declines, and does not go on to a result after all."""
    if refusals := list(REFUSAL.finditer(last_sentence)):
        return not re.search(r", but .*= ?\$?-?\d", last_sentence[refusals[-1].end() :])
    refusals = list(REFUSAL.finditer(text))
    if not refusals or CONCLUSION.match(last_sentence) or "=" in last_sentence:
        return False
    # A doubt that several sentences of working follow was overcome.
    return len(split_sentences(text[refusals[-1].end() :])) < 4


def _unmarked_form(text: str) -> Form | None:
    sentences = _concluding_sentences(text)
    if not sentences:
        return None
    opening = split_sentences(text[:LONGEST_ANSWER])
    if opening and re.match(r"(?i)(?:yes|no|true|false)(?:[.!,]|$)", opening[0]):
        return read_phrase(opening[0])
    last = sentences[0]
    if _is_bare_list_number(text):
        return None
    is_alone = len(opening) == 1
    if value := parse_value(last):
        is_unworked = isinstance(value, Expression) and re.fullmatch(r"[\d\s.]+[-+*].*\d", last)
        return None if is_unworked and not is_alone else value
    for sentence in sentences:
        has_result = re.search(r"=[^=]*\d[^=]*$|\b(?:get|is|gives|left)\b.*\d|\d.* left", sentence)
        if len(sentence) > LONGEST_ANSWER or sentence.endswith("?"):
            return None
        only_begins = re.match(r"(?i)first|let|首先|if (?!.*, .*\d)", sentence)
        if is_plan(sentence) and (only_begins or not has_result):
            return None
        if not (is_finished(sentence) or is_alone or has_result or CONCLUSION.match(sentence)):
            # Without its full stop, only a short last line is taken as complete.
            return read_phrase(sentence) if _is_short_line(sentence, text) else None
        if form := read_sentence(re.sub(r"^(?:\d{1,2}[.)]|[-*•]) ", "", sentence)):
            return form
        if re.search(r"\d", sentence) and not is_alone:
            return None
        if _is_short_line(sentence, text) and (is_alone or not re.search(r"\d", text)):
            return parse_words(sentence)
    return None


def _is_bare_list_number(text: str) -> bool:
    """Spot a reply cut off just after the number of its next step."""
    step = re.search(r"\n(\d\d?)\.$", text[-5:])
    return step is not None and f"\n{int(step[1]) - 1}. " in f"\n{text}"


def _is_short_line(sentence: str, text: str) -> bool:
    line = text.rpartition("\n")[2]
    return (
        len(line) < 60
        and len(sentence.split()) <= 4
        and trim(plain_math(line)) == trim(sentence)
        and not re.search(r"(?i)\b(?:not|I|sorry|answer)\b|n't|[\u4e00-\u9fff].{10}", sentence)
    )


def _unmarked_options(text: str, options: Options) -> list[str]:
    lines = [plain_math(line[:LONGEST_ANSWER]) for line in text.split("\n")[-40:]]
    opened = [options.leading(line) for line in lines]
    # A reply that goes through the options in turn has not chosen the first or the last.
    listed = {label for labels in opened for label in labels}
    if len(lines) == 1 and len(lines[0].split()) <= 3 and not breaks_off(f"{lines[0]}."):
        return [] if REFUSAL.search(text) and not opened[0] else options.read_phrase(text)
    if opened[-1] and len(lines[-1].split()) == 1:
        return opened[-1]
    sentences = _concluding_sentences(text)
    is_verdict = not re.match(r"(?i)option|choice|\S+ (?:is|and|for|with|as)\b", lines[0])
    concludes = bool(sentences) and CONCLUSION.match(sentences[0]) is not None
    is_complete = len(lines) > 1 or len(lines[0].split()) < 7 or "." in lines[0]
    if opened[0] and len(listed) == 1 and is_verdict and is_complete and not concludes:
        return opened[0]
    if sentences and opened[-1] and (len(listed) == 1 or lines[-2:][0].endswith(":")):
        return opened[-1] if is_finished(lines[-1]) or len(lines[-1].split()) < 8 else []
    if len(listed) > 1 and opened[-1]:
        return []
    for sentence in sentences[:2]:
        if is_plan(sentence) or not (is_finished(sentence) or concludes or len(sentences) == 1):
            return []
        if labels := options.read_sentence(sentence):
            return labels
        if concludes or re.search(r"(?i)\d|\b(?:not|none|no)\b", sentence):
            break
    return []
