"""Find the answer of a reply that marks none: the value that it states in its conclusion, in bold or first.

`sentences.py` finds the value that each sentence states. This module chooses among the sentences.
"""

import re
from collections.abc import Iterator

from judge_service.graders.answer.comparison import MAX_LENGTH
from judge_service.graders.answer.markers import Span, first_marker
from judge_service.graders.answer.sentences import (
    CONCLUDES,
    REFUSAL,
    SENTENCE_END,
    QuestionWords,
    Sentence,
    read_sentences,
)
from judge_service.graders.answer.words import any_of, count_words, pattern, table
from judge_service.reading.commitment import RETRACTS, is_supposition
from judge_service.reading.sentences import sentence_start
from judge_service.reading.words import any_word

_MAX_BARE_WORDS = 6
_MIN_ECHO = 0.6  # The share of the question's words that a sentence repeats when it answers the question.
_YES, _NO = (
    any_of(word for kind, members in table("kinds") if kind == "truth" for word in members[truth])
    for truth in ("yes", "no")
)
_VERDICT = re.compile(rf"(?i)(?:(?P<yes>{_YES})|(?P<no>{_NO}))(?=\**(?:[,.!;:，。！\n]| [-–—]|$))")
_TAKES_BACK = re.compile(rf"{RETRACTS}|{any_word('second_thoughts')}|{REFUSAL.pattern}")
_PRONOUN = re.compile(rf"\W*(?:{pattern('adverbs')}\W+)?{pattern('pronouns')}")
_GOES_ON = re.compile(rf"[\W\d]*{pattern('openers', 'next_steps')}")
_ALTERNATIVE = re.compile(rf"^\W*{pattern('or')}")
_OPENER = re.compile(pattern("openers"))
_BUT = re.compile(pattern("but"))
_RIVAL = re.compile(rf"{_ALTERNATIVE.pattern}|{pattern('doubts', 'rivals')}|\d\W* ?{pattern('or')}\W*\d")
_ALTERNATIVES = re.compile(rf"([^\W\d]{{3,}}) {pattern('or')} ([^\W\d]{{3,}})\?")
_LAST_PREDICATE = re.compile(rf"{pattern('is')} (?:\**\w+ly )?\**([^\W\d]{{3,}})\**\.?\**\s*\Z")
_NOT_CLAIMED = re.compile(f"{pattern('doubts', 'disbelief', 'or', 'negations')}|{REFUSAL.pattern}")
_ENDS_IN_A_BLOCK = re.compile(r"(?:^|\n)(?:[^\n]*\|[^\n]*|```|[ \t]*(?:[-*•]|\d{1,2}[.)]) [^\n]*[\d%])\s*\Z")


def bare(reply: str) -> Span | None:
    """The whole reply, if it is a few words or a formula."""
    text = reply.strip()
    if len(text) > MAX_LENGTH or first_marker(text) or not re.search(r"[^\s.…?*#{\\]", text):
        return None
    words = count_words(text)
    if words > 2 and re.search(r"\d", text) and _TAKES_BACK.search(text):
        return None
    if words > _MAX_BARE_WORDS or CONCLUDES.match(text) or text.endswith((":", "：")):
        return None
    return None if words and SENTENCE_END.search(text.rstrip("。！*")) else (0, len(reply))


def opening_verdict(reply: str) -> Span | None:
    """The yes or no that a reply opens with, unless it also says the other."""
    start = len(reply) - len(reply.lstrip(" \r\n*"))
    if not (first := _VERDICT.match(reply, start)):
        return None
    agreed = all(other.lastgroup == first.lastgroup for other in _VERDICT.finditer(reply, first.end()))
    return first.span() if agreed else None


def offered_word(reply: str, question: str) -> Span | None:
    """The word on which the reply ends, if the question offers it, as in "Is it valid or invalid?"."""
    stated = _LAST_PREDICATE.search(reply, max(0, len(reply) - 100))
    if not stated or not (offers := _ALTERNATIVES.findall(question[-MAX_LENGTH:].lower())):
        return None
    sentence = reply[sentence_start(reply, stated.start()) :]
    clause = sentence.rpartition(",")[2]
    is_claimed = not (is_supposition(sentence) or _NOT_CLAIMED.search(clause))
    names_one = sum(bool(re.search(rf"\b{word}\b", clause.lower())) for word in offers[-1]) == 1
    return stated.span(1) if is_claimed and names_one and stated[1].lower() in offers[-1] else None


def stated_value(reply: str, question: str = "", start: int = 0) -> tuple[str, Span] | None:
    """Find the one value that the reply states as its result.

    Args:
        reply: The substance of the reply.
        question: What was asked. It tells a result from the numbers that were given.
        start: The offset from which to read.

    Returns:
        The rule (`conclusion` or `statement`) and the value's span, or None.
    """
    sentences = read_sentences(reply, QuestionWords(question), start)
    valued = _standing(sentences)
    if not valued:
        return None
    last = next(
        (sentence for sentence in reversed(sentences) if sentence.keys or count_words(sentence.text)),
        sentences[-1],
    )
    is_whole = (
        last.finished
        or sentences[-1].finished
        or last.is_aside
        or bool(_ENDS_IN_A_BLOCK.search(reply[-200:]))
    )
    for rule, sentence in _candidates(valued):
        later = sentences[sentences.index(sentence) + 1 :]
        is_final = is_whole or _needs_no_full_stop(sentence, later, is_alone=len(valued) == 1)
        if sentence.span and is_final and not any(_unsettles(other, sentence) for other in later):
            return rule, sentence.span
    return None


def _standing(sentences: list[Sentence]) -> list[Sentence]:
    """The sentences whose values count, once the reply has corrected itself or declined to answer."""
    valued = [sentence for sentence in sentences if sentence.has_value and not sentence.is_aside]
    turn = next((sentence for sentence in reversed(sentences) if _TAKES_BACK.search(sentence.text)), None)
    if not turn or not (later := [sentence for sentence in valued if sentence.index > turn.index]):
        return valued
    if REFUSAL.search(turn.text):
        # After "I cannot tell", a number says what little is known, unless the reply answers after all.
        answers = (
            sentence.concludes
            or sentence.bold
            or sentence.calculated
            or sentence.echo >= 0.5
            or _BUT.match(sentence.text)
            for sentence in later
        )
        return valued if any(answers) or _BUT.search(turn.text) else []
    return later if later[-1].asserted and _PRONOUN.match(later[-1].subject) else valued


def _needs_no_full_stop(sentence: Sentence, later: list[Sentence], is_alone: bool) -> bool:
    """Whether the sentence is clearly the answer, though the reply ends as one that was cut off does."""
    if later:
        only_explains = all(other.listed or not other.has_value for other in later)
        return sentence.bold and (sentence.asserted or not sentence.index) and only_explains
    if sentence.concludes or (sentence.bold and (sentence.calculated or sentence.asserted)):
        return True
    if sentence.echo >= _MIN_ECHO:
        return sentence.asserted or sentence.calculated
    return sentence.asserted and (sentence.names_total or (is_alone and not sentence.index))


def _candidates(valued: list[Sentence]) -> Iterator[tuple[str, Sentence]]:
    """The sentences that may hold the answer, the most trusted first."""
    first, last = valued[0], valued[-1]
    stating = [sentence for sentence in valued if sentence.span and not sentence.listed]
    plain = [sentence for sentence in stating if sentence.bold or not sentence.given]
    echoing = max(reversed(plain), key=lambda sentence: sentence.echo, default=None)
    if echoing and echoing.echo < _MIN_ECHO:
        echoing = None

    if last.span and _closes(last, valued):
        # A reply may answer the question and then work something else out.
        if echoing and echoing.key != last.key and last.echo < echoing.echo / 2 and not last.concludes:
            yield from _if_it_stands(echoing, valued)
        yield "conclusion", last
        return
    if concluding := [sentence for sentence in valued if sentence.concludes and not sentence.listed]:
        yield from _if_it_stands(concluding[-1], valued, "conclusion")
    bold = [sentence for sentence in valued if sentence.has_bold_value]
    if len({sentence.key for sentence in bold}) == 1 and bold[-1] in stating:
        yield from _if_it_stands(bold[-1], valued)
    if echoing:
        yield from _if_it_stands(echoing, valued)
    is_contested = any(
        sentence.asserted and sentence.key != first.key and not sentence.listed for sentence in bold
    )
    if first in plain and _leads(first, valued[1:]) and not (is_contested and first.key[:1].isdigit()):
        yield from _if_it_stands(first, valued)


def _leads(first: Sentence, later: list[Sentence]) -> bool:
    """Whether the first sentence that has a value gives the answer, which the rest then explains."""
    if _OPENER.search(first.subject):
        return False
    if not first.asserted:
        return first.bold and first.ends_paragraph and not first.index
    has_one_remark = len(later) == 1 and not later[0].asserted and not first.index
    is_repeated = any(sentence.key == first.key for sentence in later)
    return first.bold or first.ends_paragraph or first.echo >= 0.5 or is_repeated or has_one_remark


def _closes(last: Sentence, valued: list[Sentence]) -> bool:
    """Whether the last sentence that has a value gives it as the result, and not as a detail."""
    rivals = [other for other in valued[:-1] if other.span and other.key != last.key]
    if rivals and _ALTERNATIVE.match(last.text):
        return False
    if last.concludes or last.calculated:
        return True
    if last.listed or (rivals and rivals[-1].subject == last.subject):
        return False
    if last.bold:
        return last.names_total or not any(
            rival.bold and rival.asserted and rival is valued[0] for rival in rivals
        )
    if last.given and last.index:
        return False
    if len(valued) == 1 and not last.index and last.is_last:
        return last.asserted or not (_GOES_ON.match(last.text) or _BUT.search(last.text))
    is_contested = any(
        rival.asserted or rival.bold or rival.concludes or rival.echo > last.echo for rival in rivals
    )
    # A closing sentence in the question's own words outranks the steps that led to it.
    answers_the_question = last.echo >= _MIN_ECHO and all(
        last.echo >= 2 * rival.echo and not rival.bold for rival in rivals
    )
    return last.asserted and not last.given and (last.names_total or answers_the_question or not is_contested)


def _if_it_stands(
    sentence: Sentence, valued: list[Sentence], rule: str = "statement"
) -> Iterator[tuple[str, Sentence]]:
    """Yield the sentence unless later working arrives at another result."""
    results = [
        other for other in valued if other.index > sentence.index and (other.concludes or other.calculates)
    ]
    results = [
        result
        for result in results
        if not sentence.bold or ((result.span or result.calculates) and not result.listed)
    ]
    if not results or sentence.key in results[-1].keys or (sentence.echo >= _MIN_ECHO > 2 * results[-1].echo):
        yield rule, sentence


def _unsettles(later: Sentence, answer: Sentence) -> bool:
    """Whether a later sentence takes the answer back, offers another, or shows that it was only a step."""
    if _TAKES_BACK.search(later.text):
        return True
    if later.is_aside:
        return False
    if later.is_last and _GOES_ON.match(later.text):
        return True
    offers_another = bool(later.keys - {answer.key}) and bool(_RIVAL.search(later.text))
    return offers_another or (later.key not in ("", answer.key) and later.subject == answer.subject != "")
