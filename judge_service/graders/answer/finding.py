"""Find a reply's final answer. The target is never seen here, so a list of guesses cannot earn credit."""

import re
from dataclasses import dataclass, replace

from judge_service.graders.answer.brackets import bracket_string
from judge_service.graders.answer.markers import (
    OR,
    Marked,
    empty_last_marker,
    first_marker,
    follows,
    marked_answers,
)
from judge_service.graders.answer.numbers import NUMBER_WORDS, SPELLED
from judge_service.graders.answer.prose import bare, offered_word, opening_verdict, stated_value
from judge_service.graders.answer.words import any_of, count_words, listed, pattern
from judge_service.reading.commitment import (
    answers_before_supposition,
    breaks_off_in_thought,
    follow_ups,
    is_about_the_past,
    is_still_checking,
    retraction_of,
)
from judge_service.reading.reply import Reply, reply_of
from judge_service.reading.substance import substance_of

# These rules read prose, which is less certain than a marked answer.
PROSE_RULES = ("conclusion", "statement", "draft")

_OR = re.compile(rf"[\W_]*{pattern('or', 'doubts')}")
_AND = re.compile(pattern("and", "or"))
_FILLER = re.compile(rf"{pattern('and', 'or', 'articles')}|</answer>|\[/ANSWER\]")
_SENTENCE_BREAK = re.compile(r"[.!?]\s|[。！？\n]")
_NUMBER = re.compile(r"[\s$*]*-?[\d.,/]+[\s$*.。]*")
_SECTION = re.compile(r" *(?:#+ +\S|<answer>)")
_MAX_GAP = 60  # The most characters between two answers that are given together.
_DRAFT = re.compile(rf"{pattern('drafts')}[的 ]?$")
_IN_A_CASE = re.compile(rf"{pattern('suppositions')}[^.。\n]*$")
_NUMBER_WORD = any_of(NUMBER_WORDS.keys() - listed("not_always_numbers"))
_GUESS = rf"(?:\d|\\pi|\b[A-J]\b(?! [a-z])|(?i:{_NUMBER_WORD})(?! ?\w))"
_GUESS_AFTER = re.compile(
    rf"(?:\\[)\]]|[$*.。])*{OR}[^\d\n.。]{{0,20}}?{_GUESS}[^\s，。]*|\$?(?:, ?-?\d+)+(?=[$.]*(?:\n|$))"
)
# The 0.5 of "p = 0.5 or \boxed{50}" is no guess, but the same result in another unit.
_GUESS_BEFORE = re.compile(
    rf"(?<![^\s$({{是为])(?<![=+*/] )-?[\d./]*\d(?:\\\)|[$ ,])*{pattern('or')}(?:\\\(|[$ }}])*$"
)
_BOLD_PART = re.compile(r"(?:[^\W\d]{2} |[\u4e00-\u9fff])\*\*[^*]+\*\*")
_DENIAL = re.compile(pattern("negations", "denials_before"))
_FACTORIAL = re.compile(r"(?i:factorial|faktöriyel)|阶乘|[\dn)]! ?[-+*/=×\\)}$]|= ?\d+!|\d! [a-z]")
# What makes a box part of a larger value, as in `\boxed{3}/4` or `\sqrt{\boxed{3}}`.
_OPERAND_BEFORE = re.compile(
    r"(?:\\[dt]?frac\{(?:\w+\}\{)?|\\sqrt\{"
    r"|(?<![\w.])\d+(?:\^\{?| ?(?:[/+×]|\\times|\\cdot) ?)|(?<=[$= ])-)$"
)
_OPERAND_AFTER = re.compile(
    r"(?:\}(?:\{\w+\})?)?"
    r"(?: ?(?:[/+×^]|\\times|\\cdot) ?(?:\d+(?:\.\d+)?|\{-?\d+\})| ?\\(?:pi\b|sqrt\{\w+\}))*"
)


@dataclass(frozen=True)
class FinalAnswer:
    """A final answer, the rule that read it, and its span in the output."""

    text: str
    rule: str
    span: tuple[int, int]
    may_be_factorial: bool = False  # It is a whole number that an exclamation mark follows.


def find_answer(output: Reply | str, question: str = "") -> FinalAnswer | None:
    """Find the answer that an output ends on. Several that are given together come as one list.

    Args:
        output: The model's whole output, or what `reply_of` made of its sample.
        question: What was asked. It helps only with a reply that marks no answer.

    Returns:
        The answer, or None if the output commits to none.
    """
    output = reply_of(output)
    reply, offset = substance_of(output)
    reply = _before_follow_up(reply)
    # A last number with no full stop may have been cut short, unless the reply is known to be whole.
    full_stop = "." if output.cut_off is False and reply[-1:].isdigit() else ""
    found = _before_suppositions(reply + full_stop, question)
    if not found or is_still_checking(reply, found.span, output.cut_off, output.thinks_aloud):
        return None
    start, end = found.span
    exclaimed = found.rule not in ("boxed", "tag") and re.fullmatch(r"\d+\**!+", found.text)
    if exclaimed and not _FACTORIAL.search(reply):
        number = found.text.rstrip("*!")
        return FinalAnswer(number, found.rule, (offset + start, offset + start + len(number)), True)
    return FinalAnswer(found.text, found.rule, (offset + start, offset + end))


def stops_before_answer(output: Reply | str) -> bool:
    """Whether the reply ends on a marker that nothing follows, or while it is still checking a guess."""
    output = reply_of(output)
    reply = _before_follow_up(substance_of(output).text)
    if empty_last_marker(reply) is not None:
        return True
    if guess := _before_suppositions(reply, ""):
        return is_still_checking(reply, guess.span, output.cut_off, output.thinks_aloud)
    return breaks_off_in_thought(reply, output.cut_off)


def _before_suppositions(reply: str, question: str) -> FinalAnswer | None:
    """Read the reply. In "It is 18. If tax were added, the answer would be 20" the 18 stands."""
    if not (found := _found_in(reply, question)):
        return None
    for earlier, is_unreal in answers_before_supposition(
        reply, found.span[0], lambda end: _found_in(reply[:end], question)
    ):
        # An "if" may also be a step of the working, as in "If we double it, we get \boxed{6}".
        was_announced = earlier.rule in ("label", "phrase", "tag", "hashes")
        ends_the_working = found.rule == "boxed" and earlier.rule != "boxed"
        if was_announced or (is_unreal and not ends_the_working):
            return earlier
    return found


def _found_in(reply: str, question: str) -> FinalAnswer | None:
    empty = empty_last_marker(reply)
    if empty and _SECTION.match(empty):  # Everything above an empty final section is working.
        return None
    if not (given := _last_given(reply)):
        return None if empty else _unmarked(reply, question)
    last = given[-1]
    retraction = retraction_of(reply, (last.start, last.end))
    if not retraction and not _is_draft(reply, last):
        return _joined(reply, given)
    if stated := stated_value(reply, question, start=retraction.end() if retraction else last.end):
        return _found_at(reply, *stated)
    if not retraction:
        return replace(_joined(reply, given), rule="draft")
    return _joined(reply, given) if is_about_the_past(reply, (last.start, last.end), retraction) else None


def _before_follow_up(reply: str) -> str:
    """Cut off a follow-up question, which a base model invents and answers after its real answer."""
    starts = follow_ups(reply)
    if not starts or (answered := first_marker(reply)) is None:
        return reply
    return reply[: next((start for start in starts if start >= answered), None)]


def _last_given(reply: str) -> list[Marked]:
    given: list[Marked] = []
    for marked in marked_answers(reply):
        if given and _given_together(reply, given[-1], marked):
            given.append(marked)
        elif not given or _replaces(reply, given[-1], marked):
            given = [marked]
    return given


def _joined(reply: str, given: list[Marked]) -> FinalAnswer:
    spans = [_trim(reply, marked.start, marked.end) for marked in given]
    rule = given[-1].rule
    if rule == "boxed" and (
        wider := _with_second_guess(reply, given[-1]) or _with_operands(reply, given[-1])
    ):
        spans[-1] = wider
    text = ", ".join(dict.fromkeys(reply[start:end] for start, end in spans))
    return FinalAnswer(text, rule, (min(spans)[0], spans[-1][1]))


def _given_together(reply: str, first: Marked, second: Marked) -> bool:
    """Whether these are parts of one answer or rival guesses. Otherwise the second revises the first."""
    if not 0 <= second.opens - first.end <= _MAX_GAP:
        return False
    gap = reply[first.end : second.opens]
    if _OR.match(gap):
        return True
    if first.rule != second.rule or (first.rule == "phrase" and not _replaces(reply, first, second)):
        return False
    if first.rule == "boxed" and _is_one_case(reply, first) and _is_one_case(reply, second):
        return True
    same_sentence = first.rule == "boxed" and not _SENTENCE_BREAK.search(gap)
    return not count_words(_FILLER.sub("", gap)) or (same_sentence and bool(_AND.search(gap)))


def _replaces(reply: str, first: Marked, second: Marked) -> bool:
    """The later answer wins, unless it is a looser remark such as "the answer is correct"."""
    text = reply[second.start : second.end]
    if bracket_string(text) and not bracket_string(reply[first.start : first.end].rstrip(".")):
        return False
    if second.rule == "phrase" and first.rule != "phrase":
        return bool(_NUMBER.fullmatch(text))
    if second.rule == "phrase" and _NUMBER.fullmatch(reply, first.start, first.end):
        return any(map(str.isdigit, text)) or not count_words(text) or bool(SPELLED.match(text))
    return first.rule != "boxed" or second.rule == "boxed" or count_words(text) <= 2


def _unmarked(reply: str, question: str) -> FinalAnswer | None:
    if span := opening_verdict(reply):
        return None if retraction_of(reply, span) else _found_at(reply, "opening", span)
    if span := offered_word(reply, question):
        return _found_at(reply, "conclusion", span)
    if not (span := bare(reply)):
        return _found_at(reply, *stated) if (stated := stated_value(reply, question)) else None
    # A few words may set their value in bold, or deny one and state another: "It isn't 5; it's 7".
    if (_DENIAL.search(reply) or _BOLD_PART.search(reply)) and (stated := stated_value(reply, question)):
        span = stated[1]
    return _found_at(reply, "bare", span)


def _found_at(reply: str, rule: str, span: tuple[int, int]) -> FinalAnswer | None:
    start, end = _trim(reply, *span)
    return FinalAnswer(reply[start:end], rule, (start, end)) if start < end else None


def _trim(reply: str, start: int, end: int) -> tuple[int, int]:
    """Leave out the spaces, emphasis and full stop around an answer."""
    text = reply[start:end]
    kept = text.lstrip().lstrip("*` ")
    start += len(text) - len(kept)
    return start, start + len(kept.rstrip().rstrip("*`.。,， "))


def _is_draft(reply: str, marked: Marked) -> bool:
    """Is it called an "initial answer", or the like?"""
    return bool(follows(_DRAFT, reply, marked))


def _is_one_case(reply: str, box: Marked) -> bool:
    """Whether the box depends on an "if" in its own sentence."""
    return bool(follows(_IN_A_CASE, reply, box))


def _with_second_guess(reply: str, box: Marked) -> tuple[int, int] | None:
    r"""The span of a box and of a second guess beside it, as in `\boxed{3} or 4`."""
    before = follows(_GUESS_BEFORE, reply, box)
    after = _GUESS_AFTER.match(reply, box.end + 1, box.end + 100)
    if not before and not after:
        return None
    return before.start() if before else box.opens, after.end() if after else box.end + 1


def _with_operands(reply: str, box: Marked) -> tuple[int, int] | None:
    r"""The span of the value that a box is part of. In `\boxed{3} + 4 = 7` the box fills a blank instead."""
    before, after = follows(_OPERAND_BEFORE, reply, box), _OPERAND_AFTER.match(reply, box.end + 1)
    if not after or reply[box.end : box.end + 1] != "}" or (after[0].startswith("}") and not before):
        return None
    start, end = before.start() if before else box.opens, after.end()
    fills_a_blank = re.match(r"[ \d+*/-]*=", reply[end : end + 20])
    return (start, end) if (before or after[0]) and not fills_a_blank else None
