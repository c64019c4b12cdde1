"""Find the value that a reply predicts for a program: in an assertion, or after words such as "returns"."""

import re
from collections import deque
from typing import NamedTuple

from judge_service.graders.answer.comparison import MAX_VALUE_LENGTH
from judge_service.graders.answer.finding import FinalAnswer
from judge_service.graders.answer.literals import CALL, asserted_value_start, read_literal, value_end
from judge_service.graders.answer.markers import Span
from judge_service.graders.answer.question import asks_to_complete_assertion, is_about_code
from judge_service.graders.answer.words import pattern
from judge_service.reading.commitment import is_still_checking, is_supposition, retraction_of
from judge_service.reading.reply import Reply
from judge_service.reading.sentences import sentence_end, sentence_start

_MAX_CLAIMS = 20  # Only the last ones can matter.
MARKED_RULES = ("boxed", "tag", "hashes", "label", "phrase")

_ASSERT = re.compile(rf"\bassert +(?={CALL.pattern})")
_NUMBER = re.compile(r"-?\d++(?:\.\d++)?(?:e[-+]?\d++)?")
_VALUE_IS_OVER = re.compile(r"[ \t]*+(?:[#`\r\n}]|\*\*(?! ?\w)|\[/|</|[.;](?!\S)|\Z)")
_NO_WORDS = re.compile(rf"(?:\W|{pattern('or', 'and')}|(?i:answer|python))*+")
_RESULT = re.compile(
    # "The function returns the list" gives the result, but "`split` returns the list" is only a step.
    rf"(?:{pattern('programs')} (?:will )?{pattern('program_results')} {pattern('articles')}(?: [a-z]+)? "
    rf"{pattern('value_types')}"
    rf"|{pattern('program_results')}(?:[^\n]{{0,80}}? {pattern('linking_verbs')})??)[*: ]*+"
    r"""(?:\s*+```\w*+\s*+|\s*+`|\s*+)(?=[-\d'"\[({]|b['"]|True|False|None)"""
)
_HEDGE = re.compile(pattern("or", "doubts", "negations", "disbelief"))
_REASON = re.compile(pattern("reasons"))
_INLINE_CODE = re.compile(r"`([^`\n]+)`")


class _Assertion(NamedTuple):
    call: str  # It has no spaces or quotes, since a reply may copy those in its own style.
    opens: int
    start: int
    end: int


def predicted_value(found: FinalAnswer | None, source: Reply, question: str) -> FinalAnswer | None:
    """The value that the reply predicts, or None if `found` is the better reading or there is none."""
    reply, offset = source.final
    marked = None
    # Unless an assertion was asked for, one in the reply may only test its code, so prose outranks it too.
    if found and (found.rule in MARKED_RULES or not asks_to_complete_assertion(question)):
        marked = found.span[0] - offset, found.span[1] - offset
    if span := _asserted(reply, question, marked):
        rule = "assertion"
    elif (
        is_about_code(question)
        and not (found and found.rule in MARKED_RULES)
        and (span := _stated(reply, question))
    ):
        rule = "conclusion"
    else:
        return None
    if retraction_of(reply, span) or is_still_checking(reply, span, source.cut_off, source.thinks_aloud):
        return None
    return FinalAnswer(reply[slice(*span)], rule, (offset + span[0], offset + span[1]))


def _asserted(reply: str, question: str, marked: Span | None) -> Span | None:
    """The value in the last assertion about the question's call, unless a marked answer overrules it."""
    assertions = _assertions(reply)
    in_question = _assertions(question)
    asked = {assertion.call for assertion in in_question if question[assertion.start] == "?"}
    examples = {assertion.call for assertion in in_question} - asked
    completed = [claim for claim in assertions if reply[claim.start] != "?" and claim.call not in examples]
    # A model may miscopy the arguments, so another call counts if the reply never has the right one.
    claims = [claim for claim in completed if claim.call in asked] or completed
    if not claims:
        return None
    last = claims[-1]
    if marked and (marked[0] > last.end or last.call not in asked):
        marks_an_assertion = any(claim.opens < marked[1] and marked[0] < claim.end for claim in completed)
        if not marks_an_assertion:
            return None
    lead_in = reply[sentence_start(reply, last.opens) : last.opens].rpartition("\n")[2]
    if is_supposition(lead_in) or (_HEDGE.search(lead_in.rpartition(",")[2]) and len(claims) == 1):
        return None
    # Assertions that only punctuation or an "or" separates are rival guesses, which match no value.
    for rival in claims[-2:-1]:
        differs = reply[rival.start : rival.end] != reply[last.start : last.end]
        if differs and (rival.end > last.opens or _NO_WORDS.fullmatch(reply, rival.end, last.opens)):
            return rival.start, last.end
    return last.start, last.end


def _assertions(text: str) -> list[_Assertion]:
    assertions = []
    for keyword in deque(_ASSERT.finditer(text), _MAX_CLAIMS):
        rest = text[keyword.end() : keyword.end() + MAX_VALUE_LENGTH]
        if (start := asserted_value_start(rest)) and (value := rest[start:]):
            length = _literal_length(value)
            if not length or not _VALUE_IS_OVER.match(value, length):
                length = len(value.partition("\n")[0])
            call = re.sub(r"""[\s'"]""", "", rest[:start])
            start += keyword.end()
            assertions.append(_Assertion(call, keyword.start(), start, start + length))
    return assertions


def _stated(reply: str, question: str) -> Span | None:
    """The value after the last "returns" or "the output is", if the reply commits to it and stops there."""
    results = deque(_RESULT.finditer(reply, max(0, len(reply) - MAX_VALUE_LENGTH)), 1)
    if not results or not (length := _literal_length(reply[results[0].end() :])):
        return None
    start, end = results[0].end(), results[0].end() + length
    lead_in = reply[sentence_start(reply, results[0].start()) : start]
    stop = sentence_end(reply, end)
    rest = _REASON.split(reply[end:stop])[0]
    if is_supposition(lead_in) or _HEDGE.search(lead_in.rpartition(", ")[2] + rest):
        return None
    # In "`split` returns `['a']`. Joining gives `'a'`" the first value is only a step.
    # But in "It returns `1` for the input `'a'`" the second only repeats the question.
    later = [code for code in _INLINE_CODE.findall(rest.lstrip("`")) if code not in question]
    later += _INLINE_CODE.findall(reply, stop)
    goes_on = any(code != reply[start:end] and read_literal(code) for code in later)
    return (start, end) if _VALUE_IS_OVER.match(reply, end) and not goes_on else None


def _literal_length(text: str) -> int | None:
    return number.end() if (number := _NUMBER.match(text)) else value_end(text)
