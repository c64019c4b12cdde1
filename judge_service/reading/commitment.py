"""Whether a reply stands by an answer that a grader found in it.

It does not if it takes the answer back, only supposes it, gives it to a question of its own invention, or
breaks off while it is still checking it.
"""

import re
from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from judge_service.reading.sentences import WINDOW, sentence_end, sentence_start
from judge_service.reading.words import any_word

Span = tuple[int, int]

_MAX_SUPPOSITIONS = 3
_REACH = 2000  # A retraction further from the answer than this is about something else.

# A pattern for the words with which a reply calls something that it said wrong.
RETRACTS = any_word("retractions", "denials")
_RETRACTION = re.compile(f"(?P<denial>{any_word('denials')})|{any_word('retractions')}")
_REVERSAL = re.compile(rf"\W*+(?P<denial>{any_word('reversals')})")
_UNASSERTED = re.compile(rf"{any_word('unasserted')}[^,，.。\n]*$")
# A lone capital names another option, unless it is the word "A" or "I".
_OTHER_VIEW = re.compile(rf"{any_word('other_views')}|(?<![\w'])(?:[B-HJ]\b|A[).:])")
_NEGATIVE_ANSWER = re.compile(any_word("negative_answers"))
_SECOND_THOUGHT = re.compile(any_word("second_thoughts"))
_RESOLVED = re.compile(any_word("resolutions"))
_STARTS_OVER = re.compile(any_word("second_thoughts", "restarts"))

_SUPPOSITION = re.compile(any_word("suppositions"))
_CONSEQUENCE = re.compile(rf"\W*{any_word('consequences')}")
_UNREAL = re.compile(any_word("unreal"))
_REVISION = re.compile(any_word("revisions"))

_CHECKING = re.compile(any_word("checking", "second_thoughts"))
_REOPENING = re.compile(any_word("second_thoughts", "reopenings"))
_NEW_CHECK = re.compile(any_word("checking"))
_NAMES_AN_ANSWER = re.compile(rf"{any_word('answer')}|\\boxed")
_GUESS = re.compile(any_word("guesses", "second_thoughts"))
_CONFIRMATION = re.compile(any_word("confirmations"))
_CONFIRMED_AT_THE_END = re.compile(rf"{_CONFIRMATION.pattern}\Z")
_LIST_ITEM = re.compile(r" *(?:[-*•]|\d{1,2}[.)]) ")
_MID_SENTENCE = re.compile(r"(?:[^\W\d]|[,，、:：;=+\-/^(\[{\\…]|\.\.\.|\s\*)\Z")

_NEW_QUESTION = (
    rf"(?:{any_word('questions')}(?P<number> ?\d{{1,3}})?[ *\]]{{0,6}}[:：]|{any_word('follow_ups')})"
)
_FOLLOW_UP = re.compile(rf"(?:\n[#*\[ ]{{0,24}}+|[.。] ?){_NEW_QUESTION}")
# This is much quicker, and is enough for a reply that has no question mark.
_FOLLOW_UP_LINE = re.compile(rf"\n[#*\[ ]{{0,24}}+{_NEW_QUESTION}")
_NEW_TURN = re.compile(r"<\|(?:im_start|user|start_header_id)\|>")
_ASKS = re.compile(r"[^\n]{0,300}[?？]")


class _Located(Protocol):
    @property
    def span(self) -> Span: ...


Found = TypeVar("Found", bound=_Located)


def retraction_of(text: str, answer: Span, names_a_fault: bool = False) -> re.Match[str] | None:
    """The words that call this answer wrong. "Check whether I made a mistake" does not.

    Args:
        text: The reply.
        answer: Where the answer is in it.
        names_a_fault: Whether the question asks for what is wrong, so that "That is wrong" may agree.
    """
    end = answer[1]
    reversal = _REVERSAL.match(text, end, end + WINDOW)
    if reversal and not (names_a_fault or _NEGATIVE_ANSWER.search(text, *answer)):
        return reversal
    for words in _RETRACTION.finditer(text, end, end + _REACH):
        lead = max(end, words.start() - 30), words.start()
        if _UNASSERTED.search(text, *lead):
            continue
        if _SECOND_THOUGHT.search(text, *lead) and not text[end : lead[0]].strip():
            return words
        # In "Some would say 5. That is wrong." the 5 is rejected, and in "No. That is wrong." the claim is.
        agrees = words["denial"] and (names_a_fault or _NEGATIVE_ANSWER.search(text, *answer))
        if not agrees and not _OTHER_VIEW.search(text, end, words.start()):
            return words
    return None


def is_about_the_past(text: str, answer: Span, retraction: re.Match[str]) -> bool:
    """Whether the mistake that a retraction admits was put right before the answer was given."""
    remark = text[answer[1] : retraction.end() + 200]
    return bool(_RESOLVED.search(remark)) and not _STARTS_OVER.search(remark)


def is_still_checking(text: str, answer: Span, cut_off: bool | None, thinks_aloud: bool = False) -> bool:
    """Whether the reply breaks off while this answer is only a guess that it is checking.

    This is how thinking looks when it runs out of tokens and its opening tag was in the prompt.

    Args:
        text: The reply.
        answer: Where the answer is in it.
        cut_off: Whether the reply stopped at the token limit, or None if that is not known.
        thinks_aloud: Whether the reply opens as a reasoning model's thinking does.
    """
    text = text.rstrip()
    start, end = sentence_start(text, answer[0]), sentence_end(text, max(answer[0], answer[1] - 1))
    if cut_off and end < len(text) and (thinks_aloud or _SECOND_THOUGHT.search(text)):
        return True  # The reply thinks aloud, and was not content to stop at this answer.
    if _leaves_a_doubt_open(text[answer[1] :], cut_off):
        return True
    checks = list(_CHECKING.finditer(text, answer[0] + 1))
    if not checks:
        # A guess that the reply went on from, in a sentence that it never finished.
        breaks_off = cut_off or (end < len(text) and _MID_SENTENCE.search(text[-3:]))
        return bool(breaks_off and _GUESS.search(text, start, answer[1]))
    is_unsure = bool(_GUESS.search(text, start))
    last_check = checks[-1]
    if cut_off and is_unsure:
        return True
    if _CONFIRMATION.search(text, last_check.end()) and not _GUESS.search(text, start, answer[1]):
        return False
    # A reply that is known to be whole may well end on an item of a list, with no full stop.
    may_break_off = _MID_SENTENCE.search(text[-3:]) and (cut_off is None or is_unsure)
    if cut_off or may_break_off or (is_unsure and text[-1].isdigit()):
        return True
    # A last sentence such as "Let me double-check." announces a check that never comes.
    rest = text[last_check.start() :]
    is_last = sentence_end(text, last_check.end() - 1) == len(text)
    return is_last and not any(map(str.isdigit, rest)) and (is_unsure or len(rest) < 40)


def _leaves_a_doubt_open(rest: str, cut_off: bool | None) -> bool:
    """Whether the text after an answer questions it, as "But wait" does, and stops before that is settled."""
    # Thinking says "yes" and "indeed" at every step, so only its last word can settle its doubt.
    if cut_off is False or not _REOPENING.search(rest) or _CONFIRMED_AT_THE_END.search(rest):
        return False
    if cut_off:
        return True
    if rest.rstrip('*_$"”').endswith((".", "!", "。", "！")) or _LIST_ITEM.match(rest.rpartition("\n")[2]):
        return False
    return bool(rest.endswith("?") or _MID_SENTENCE.search(rest[-3:]) or _GUESS.search(rest))


def breaks_off_in_thought(text: str, cut_off: bool | None) -> bool:
    """Whether a text with no thinking tag is plainly unfinished thinking, for a grader that finds no answer.

    Its end must interrupt itself and begin a check, outside any dialogue. Unless the text is known to be
    `cut_off`, it must also stop in the middle of a sentence, after it has spoken of an answer.
    """
    tail = text.rstrip()[-WINDOW:]
    if not (cut_off or (_MID_SENTENCE.search(tail[-3:]) and _NAMES_AN_ANSWER.search(tail))):
        return False
    doubts = [doubt for doubt in _SECOND_THOUGHT.finditer(tail) if not _is_dialogue(tail, doubt.start())]
    check = _NEW_CHECK.search(tail, doubts[-1].end()) if doubts else None
    return check is not None and (cut_off or not _CONFIRMATION.search(tail, check.end()))


def _is_dialogue(text: str, offset: int) -> bool:
    line = text[:offset].rpartition("\n")[2]
    return line.count('"') % 2 == 1 or line.count("“") > line.count("”")


def follow_ups(text: str, may_number_answers: bool = False) -> list[int]:
    """The offset of each new question. A base model goes on to invent and answer some after its answer.

    Args:
        text: The reply.
        may_number_answers: Whether "Question 2:" may head an answer to one of the prompt's worked examples.
            It then counts only if it asks something, as a label in the middle of a line must.
    """
    starts = [turn.start() for turn in _NEW_TURN.finditer(text)] if "<|" in text else []
    pattern = _FOLLOW_UP if "?" in text or "？" in text else _FOLLOW_UP_LINE
    for label in pattern.finditer(text):
        in_a_line, number = label[0][0] != "\n", label["number"]
        if may_number_answers and number and int(number) == 1:
            continue
        if not (in_a_line or (may_number_answers and number)) or _ASKS.match(text, label.end()):
            starts.append(label.start() + in_a_line)
    return sorted(starts)


def is_supposition(sentence: str) -> bool:
    """Whether the sentence is conditional, or begins with words such as "In that case"."""
    return bool(_SUPPOSITION.search(sentence) or _CONSEQUENCE.match(sentence))


def is_unreal(sentence: str) -> bool:
    """Whether a supposition is about another question, as "would" or "if you meant" shows."""
    return bool(_UNREAL.search(sentence))


def answers_before_supposition(
    text: str, offset: int, read: Callable[[int], Found | None]
) -> Iterator[tuple[Found, bool]]:
    """If `offset` is in a supposition, the earlier answers that outlast it, nearest first.

    In "It is 18. If tax were added, the answer would be 20" that is the 18.

    Args:
        text: The reply.
        offset: Where the last answer starts.
        read: Finds the answer in the reply up to an offset.

    Yields:
        An answer, and whether the supposition after it is about another question than the one asked.
    """
    for _ in range(_MAX_SUPPOSITIONS):
        if not (supposition := _supposition_at(text, offset)) or not (earlier := read(supposition[0])):
            return
        offset, end = earlier.span
        is_near = supposition[0] - end < WINDOW
        if is_near and not _REVISION.search(text, end, supposition[1]) and not _supposition_at(text, end - 1):
            yield earlier, is_unreal(text[slice(*supposition)])


def _supposition_at(text: str, offset: int) -> Span | None:
    """The span of the supposition that holds `offset`: "If ..., B", or "Suppose .... In that case B"."""
    start, end = sentence_start(text, offset), sentence_end(text, offset)
    if _CONSEQUENCE.match(text, start, end):
        start = sentence_start(text, max(0, len(text[:start].rstrip()) - 1))
    return (start, end) if _SUPPOSITION.search(text[start:end]) else None
