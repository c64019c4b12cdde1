"""Find the answers that a reply marks as such, with a box, a tag, a label or a phrase."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from judge_service.graders.answer.brackets import bracket_string
from judge_service.graders.answer.comparison import MAX_LENGTH, MAX_VALUE_LENGTH
from judge_service.graders.answer.grids import is_grid, is_row
from judge_service.graders.answer.literals import value_end
from judge_service.graders.answer.notation import normalize
from judge_service.graders.answer.words import SPACED, count_words, listed, pattern

_MAX_MARKERS = 40  # Only the last markers can matter.

Span = tuple[int, int]

_BOX = re.compile(r"(?:\\|\x08)(?:b?oxed|fbox|framebox) {0,3}\{")  # \x08: `\b`, unescaped by JSON
# Without braces, TeX boxes one token, but a model means the whole number.
_BARE_BOX = re.compile(
    r"\\boxed +(-?\d+(?:[.,/]\d+)*|\\[dt]?frac\{\w+\}\{\w+\}|\\pi\b|[A-Za-z](?=\$|\\[)\]]))"
)
_ANY_BOX = re.compile(f"{_BOX.pattern}|{_BARE_BOX.pattern}")
_BRACE = re.compile(rf"{_BOX.pattern}|\\[\\{{}}]|[{{}}]")
_LABEL = pattern("labels")
# Most offsets lie inside a word, or hold letters that start no marker. Testing one letter and then two is
# much quicker than trying every language's words.
_STARTS = sorted({word[:2] for word in listed("labels", "phrases", "number_phrases")})
_FIRST_LETTERS = re.escape("".join(dict.fromkeys(start[0] for start in _STARTS)))
_MARKER = re.compile(
    rf"(?![a-z](?<=[a-z][a-z]))(?=(?i:[<#【\[a{_FIRST_LETTERS}]))"
    rf"(?=[<#【\[A]|(?i:{'|'.join(map(re.escape, _STARTS))}))(?:"
    r"(?P<tag><answer>|\[ANSWER\]|<\|begin_of_box\|>|(?i:<solution>(?=\s*+[^\n<]{1,60}+(?<!\.)\s*+</)))"
    rf"|(?P<phrase>{pattern('phrases')}(?![*_ ]{{0,4}}[:：\n])"
    rf"|{pattern('number_phrases')}(?= [-*$]{{0,3}}\d))"
    rf"|(?P<label>(?:{pattern('phrases')}|{_LABEL})[*_\"'}}& ]{{0,4}}[:：=\n]"
    rf"|【{_LABEL}】|{_LABEL}[*_ ]{{0,4}}\r)"
    r"|(?P<short_label>(?<![^\n])A:(?= ?[-$]{0,2}\d\S*(?: \w+){0,2}\.?\s*?(?:\n\r?\n|\nQ:|\Z)))"  # GSM8K
    rf"|(?P<hashes>(?<!#)####(?!#)(?![* ]{{0,4}}{_LABEL})))"
)
_TAG_END = re.compile(r"</answer>|\[/ANSWER\]|<\|end_of_box\|>|(?i:</solution>)")
_HEADING_START = re.compile(rf"[\W\d_]*(?:{pattern('articles')} )?")
_SUPPOSED = re.compile(rf"{pattern('suppositions')}[^,，.。\n]{{0,20}}$")
_ASIDE = re.compile(rf"{pattern('asides')}(?: (?:{pattern('articles')}|\w\w|our|this))? ?$")
_WORKING = re.compile(rf"[\W\d]*{pattern('openers')}(?! [A-Z][a-z])")  # but "Let's Dance" is a title
_DENIED = re.compile(rf"{pattern('negations')}(?: be)?[ $*\\(]*$")
_DENIED_AFTER = re.compile(rf"(?:\\\)|[$* ]){{0,5}}{pattern('is')} ?{pattern('negations')}(?:[.。]|$)")
_PLACEHOLDER = re.compile(rf"(?:\\text)?[\W_]*?(?:{pattern('placeholders')}[\W_]*)?|[ .…?_]*", re.DOTALL)
_EMPTY_VALUE = re.compile(
    r"""[`$]*(?:[\[(]+(?:(?:''|""|\[\]|\(\)),? ?)*[\])]+|\{\}|b?'\W*'|b?"\W*")[`$*.]*"""
)
_SYMBOL = re.compile(r"[∅∞<>=≤≥√✓✗+]|\\\{")
_VALUE = re.compile(r"(?:\\[a-zA-Z]++|[^\s=\u4e00-\u9fff]){1,15}(?: ?[^\W\d]{1,10})?[.。]?")
_OPENING = re.compile(r"(?:[\s:：]|\*\*(?=\s)|-{3,}\n|```\w*\n)*")
_DISPLAY = re.compile(r"\$\$.+?\$\$|\\\[.+?\\\]", re.DOTALL)
_QUOTED = re.compile(r'"((?:[^"\\\n]|\\.)*)"(?=\s*(?:[,}]|$))|([-\d.eE+]+|true|false)(?=\s*(?:}|,\s*["}]|$))')
_RIVAL = rf"(?:[a-zA-Z]+ ){{0,2}}{pattern('rivals')}(?=[ $*\\(]*-?\d)"
OR = rf"[\s,，(（$*]*(?:{pattern('or', 'doubts')}|{_RIVAL})"
_END = re.compile(
    # The dot of an initial or of "St." ends no sentence.
    rf"(?:(?<=\w!)(?=\**\s+[A-Z][a-z ])"
    rf"|(?:(?<=[\d$)}}*%])|(?<=[{SPACED}]{{4}})|(?<=\d [a-z])|(?<=\d [a-z]{{2}})|(?<='[dt].r)"
    rf"|(?<=\b[Nn]o)|(?<=\b[Yy]es))\.(?=\**\s)|[。！])(?!{OR})"
    rf"|[,，;(（ ](?!{_RIVAL}){pattern('reasons')}|<\||</"
)
# A remark after the answer: "48, so the baker ...", "48 rolls, enough for ...", "Paris, the capital of ...".
_REMARK = re.compile(
    rf"(?P<opened>(?:[,，] ?| \(){pattern('clause_openers')}"
    rf"|, {pattern('articles')}(?: [\w']+){{4}}|(?<=\d) with an? )"
    rf"|(?:,| [-–—]|—) ?(?!{pattern('and')})(?=[{SPACED}]+ [^\d]*$)"
)
_AMOUNT = re.compile(rf"[*$\\( ]*-?[$€£¥₺]?\d[\d.,/]*[%°]?[*$\\) ]*(?: ?[{SPACED}]+){{0,2}}\**")
_HEDGE = re.compile(pattern("or", "doubts", "rivals", "suppositions", "operations", "additions"))
_NEGATION = re.compile(pattern("negations"))
# "not 5, but" and "5 değil,", before the answer itself.
_DENIED_FIRST = re.compile(
    rf"(?:{pattern('negations')} ?[$*]*-?\d[^\s,;，]*|-?\d\S* {pattern('denials_after')})"
    rf"(?:[,;，]? ?{pattern('instead')}|[,;，](?= ?[$*]*-?\d[^,;]*$))+ ?"
)
_BULLET = r"[ \t]*(?:[-*•]|\d{1,2}[.)]) "
_GOES_ON = re.compile(rf"\n{OR}[^\n]*|\n\s*(?=[^\n]*\d)[\d \t.,/$*%-]+(?![^\r\n])")
_LISTING = re.compile(r"[-*•] |1[.)] [^\n]*\n2[.)] ")
_FIRST_STEP = re.compile(r"(?s)1[.)] (?:(?!\n1[.)] ).)*?\n2[.)] ")
_NEXT_BULLET = re.compile(rf"\n{_BULLET}[^\n]*")
_NOTHING = re.compile(r"(?:[\s:：*_#$`]|\\[(\[]|</answer>)*")


@dataclass(frozen=True)
class Marked:
    """`start` and `end` hold the answer; `opens` is where its marker starts."""

    rule: str
    opens: int
    start: int
    end: int


def first_marker(reply: str) -> int | None:
    """Where the first box or marker ends."""
    return min(
        (match.end() for pattern in (_ANY_BOX, _MARKER) if (match := pattern.search(reply))), default=None
    )


def marked_answers(reply: str) -> list[Marked]:
    """The last marked answers, in order. Denied ones and an instruction's placeholders are left out."""
    boxes = deque(_boxes(reply), _MAX_MARKERS)
    boxes.extend(Marked("boxed", box.start(), *box.span(1)) for box in _BARE_BOX.finditer(reply))
    markers = (_after_marker(reply, match) for match in deque(_MARKER.finditer(reply), _MAX_MARKERS))
    unboxed = [
        marker for marker in markers if marker and not _ANY_BOX.search(reply, marker.start, marker.end)
    ]
    found = [marked for marked in (*boxes, *unboxed) if _is_meant(reply, marked)]
    outside = (marked for marked in found if not any(box.opens < marked.opens < box.end for box in boxes))
    ordered = sorted(outside, key=lambda marked: marked.start)
    headings = [first for first, second in pairwise(ordered) if _only_leads_to(reply, first, second)]
    return [marked for marked in ordered if marked not in headings]


def _only_leads_to(reply: str, first: Marked, second: Marked) -> bool:
    """Whether a "Final Answer" heading has a sentence under it, and then a line that gives the answer."""
    if not (first.rule == second.rule == "label" and "\n" in reply[first.opens : first.start]):
        return False
    if "\n" in reply[second.opens : second.start] or reply[first.end : second.opens].strip("\r\n .*"):
        return False
    text, answer = reply[first.start : first.end], reply[second.start : second.end]
    return count_words(normalize(text)) > 2 or normalize(text) == normalize(answer)


def empty_last_marker(reply: str) -> str | None:
    """The line of a marker that the reply stops at, before any answer."""
    end = len(reply.rstrip())
    tail = reply[max(0, end - 200) : end] + "\n"
    if tail.rstrip("\n.*$}")[-1:].isdecimal():  # Most replies end on a number, and no marker does.
        return None
    for marker in (*_MARKER.finditer(tail), *_BOX.finditer(tail)):
        is_marker = marker[0][-1] not in "\r\n" or _is_heading(tail, marker)
        if is_marker and _NOTHING.fullmatch(tail, marker.end()):
            return tail[tail.rfind("\n", 0, marker.start()) + 1 : marker.end()]
    return None


def _boxes(reply: str) -> Iterator[Marked]:
    r"""Each closed box that holds no other."""
    if not (first := _BOX.search(reply)):
        return
    box, depth = None, 0
    for token in _BRACE.finditer(reply, first.start()):
        text = token[0]
        if len(text) > 2:
            box, depth = token, 1
        elif box and len(text) == 1:
            depth += 1 if text == "{" else -1
            if not depth:
                yield Marked("boxed", box.start(), box.end(), token.start())
                box = None


def _is_meant(reply: str, marked: Marked) -> bool:
    text = reply[marked.start : marked.end][:60].strip()
    if _EMPTY_VALUE.fullmatch(text) or is_grid(reply[marked.start : marked.end]):
        # "Write it as Answer: []" shows a format, so an empty value counts only where the reply ends on it.
        is_last = not count_words(_TAG_END.sub("", reply[marked.end : marked.end + 200]))
        return (is_last or "\n" in text) and not follows(_SUPPOSED, reply, marked)
    if (
        (brackets := bracket_string(text.rstrip(".*")))
        and brackets.strip("([{")
        and brackets not in ("<>", "[]")
    ):
        return not follows(_SUPPOSED, reply, marked)
    if _PLACEHOLDER.fullmatch(text) and (not _SYMBOL.search(text) or re.search("<.+>", text)):
        return False
    if marked.rule == "boxed":
        return not (follows(_DENIED, reply, marked) or _DENIED_AFTER.match(reply, marked.end + 1))
    # "Let me check the answer:" and "Answer: Let's think." open some working.
    is_working = _WORKING.match(text) or (follows(_ASIDE, reply, marked) and not _VALUE.fullmatch(text))
    return not (follows(_SUPPOSED, reply, marked) or (marked.rule == "label" and is_working))


def follows(words: re.Pattern[str], reply: str, marked: Marked) -> re.Match[str] | None:
    """These words, if they come just before the marker."""
    return words.search(reply, max(0, marked.opens - 40), marked.opens)


def _after_marker(reply: str, marker: re.Match[str]) -> Marked | None:
    rule, text = str(marker.lastgroup), reply[marker.end() : marker.end() + MAX_LENGTH]
    if rule == "short_label":
        if "\nB:" in reply[max(0, marker.start() - 200) : marker.start()]:
            return None  # It is one item of a list.
        rule = "label"
    if rule == "tag":
        text = reply[marker.end() : marker.end() + MAX_VALUE_LENGTH]
        closing = _TAG_END.search(text)
        if not closing or _MARKER.search(text, 0, closing.start()):
            return None
        start, end = 0, closing.start()
    elif marker[0][-1] in "\r\n" and not _is_heading(reply, marker):
        return None
    else:
        start, end = _answer_span(text, in_json='"' in marker[0])
        start, end = _without_remarks(text, start, end)
        if text.startswith("- ", start) and "\n" in marker[0] + text[:start] and "\n" not in text[start:end]:
            start += 2  # a lone bullet, and no minus sign
    # `####` also starts a Markdown heading, which has words and is followed by more.
    if rule == "hashes" and text[end:].strip() and re.search(r"[^\W\d]{2}|^\d+\.$", text[start:end]):
        return None
    return Marked(rule, marker.start(), marker.end() + start, marker.end() + end)


def _is_heading(reply: str, marker: re.Match[str]) -> bool:
    """Is a marker that ends its line a heading or a phrase, and not a sentence's last word?"""
    before = reply[max(0, marker.start() - 40) : marker.start()].rpartition("\n")[2]
    return bool(_HEADING_START.fullmatch(before) or re.match(pattern("phrases"), marker[0]))


def _answer_span(text: str, in_json: bool) -> Span:
    """The answer that `text` starts with: one sentence or formula, and any further guesses below it."""
    start = opening.end() if (opening := _OPENING.match(text)) else 0
    if in_json and (value := _QUOTED.match(text, start)):
        return value.span(value.lastindex or 0)
    if grid_end := _grid_end(text, start):
        return start, grid_end
    if text.startswith(("[\n", "{\n"), start) and (length := value_end(text[start:])):
        return start, _line_end(text, start + length)
    display = _DISPLAY.match(text, start)
    end = _line_end(text, display.end() if display else start)
    if text[start:end].rstrip("* \r").endswith((":", "：")):
        # The answer is usually below the colon. But in "14. Here is why:" a value comes first, and only its
        # working follows.
        stop_at = None if _FIRST_STEP.match(text, start) else _END.search(text, start, end)
        head = text[start : stop_at.start()] if stop_at else ""
        if _AMOUNT.fullmatch(head) or (any(map(str.isdigit, head)) and not count_words(head)):
            return start, start + len(head)
        below, stop = _answer_span(text[end:], in_json) if text[end:].count(":") < _MAX_MARKERS else (0, 0)
        return end + below, end + stop
    listing = _LISTING.match(text, start)
    if not listing and (stop_at := _END.search(text, start, end)) and text[stop_at.end() : end].strip("* "):
        return start, stop_at.start()
    while more := _GOES_ON.match(text, end) or (listing and _NEXT_BULLET.match(text, end)):
        end = more.end()
    return start, end


def _grid_end(text: str, start: int) -> int | None:
    """Where a grid that begins at `start` ends, unless a further guess follows it."""
    end = start
    while end < len(text) and is_row(text[end : _line_end(text, end)]):
        end = _line_end(text, end) + 1
    return end - 1 if is_grid(text[start:end]) and not _GOES_ON.match(text, end - 1) else None


def _without_remarks(text: str, start: int, end: int) -> Span:
    """Leave out a denied value before the answer, and a clause after it that does not weaken it."""
    if denied := _DENIED_FIRST.match(text, start, end):
        start = denied.end()
    if not (remark := _REMARK.search(text, start, end)) or _HEDGE.search(text, remark.start(), end):
        return start, end
    answer = text[start : remark.start()]
    if _AMOUNT.fullmatch(answer):
        is_remark = bool(remark["opened"]) or not _NEGATION.search(text, remark.end(), end)
    else:
        is_remark = bool(remark["opened"]) and "," not in answer and bool(answer) and count_words(answer) <= 4
    return start, remark.start() if is_remark else end


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end
