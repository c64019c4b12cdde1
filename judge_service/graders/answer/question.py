"""What a question says about the form of its answer: an order, a scale, or a value in a program."""

import re
from fractions import Fraction
from functools import lru_cache

from judge_service.graders.answer.numbers import SCALES, SHORT_SCALES
from judge_service.graders.answer.words import any_of, pattern

_CODE = re.compile(r"\b(?:def \w+|assert \w+|print|console\.log)\(|>>> |\)`? (?:return|print|output)\?")
_OPEN_ASSERTION = re.compile(r"\) ?== ?\?")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[A-Z(])|(?<=[。？！])|\n")
_REQUEST = re.compile(rf"[?？]|{pattern('requests')}")
_ANY_ORDER = re.compile(pattern("any_order"))
_ORDER = re.compile(rf"{pattern('orders')}(?! {pattern('purposes')})")
_ONE_BY_ONE = re.compile(pattern("one_by_one"))
_CHANGE = re.compile(pattern("changes", "rises"))
_FALL = re.compile(pattern("falls"))
_LARGE_SCALES = {word: size for word, size in SCALES.items() if size >= 1000}
# "in USD millions", "in millions of dollars" and "($ billions)"
_SCALE = re.compile(
    rf"(?:{pattern('before_scale')} |\()(?:(?:[A-Z]{{3}}|(?:US)?[$€£¥]) ?)?"
    rf"(?i:({'|'.join(_LARGE_SCALES)})s?)(?![^\W\d])"
    # A short form counts only after a currency, as in "($M)" and "in USD mn".
    rf"|(?:{pattern('before_scale')} |\()(?:[A-Z]{{3}} |(?:US)?[$€£¥] ?)({any_of(SHORT_SCALES)})"
    # A second dollar sign would make it a formula, such as "($k$)".
    r"(?![^$\n]{0,200}\$)"
)


@lru_cache(maxsize=64)
def is_about_code(question: str) -> bool:
    return bool(_CODE.search(question))


def asks_to_complete_assertion(question: str) -> bool:
    """Whether the question leaves a value open, as in `assert f(3) == ??`."""
    return is_about_code(question) and bool(_OPEN_ASSERTION.search(question))


def allows_any_order(question: str) -> bool:
    """Whether the question says that the answer's items may come in any order."""
    return bool(_ANY_ORDER.search(question))


def asks_for_order(question: str) -> bool:
    """Whether the items of a bare list have an order, as after "from least to greatest"."""
    if allows_any_order(question):
        return False
    # A word such as "respectively" more often describes what is given than what is asked for.
    return bool(_ORDER.search(question) or _ONE_BY_ONE.search("".join(requests_in(question)[-1:])))


def asks_for_signed_change(question: str) -> bool:
    """Whether a fall is a negative answer. It is not in "By how much did sales fall?"."""
    return bool(_CHANGE.search(question)) and not _FALL.search(question)


@lru_cache(maxsize=64)
def asked_scale(question: str) -> Fraction | None:
    """The million of "What was revenue, in USD millions?". A table's own heading does not count."""
    if not _SCALE.search(question):
        return None
    named = (match for request in requests_in(question) for match in _SCALE.finditer(request))
    sizes = {SHORT_SCALES[match[2]] if match[2] else _LARGE_SCALES.get(match[1].lower()) for match in named}
    return Fraction(size) if len(sizes) == 1 and (size := sizes.pop()) else None


def requests_in(question: str) -> list[str]:
    """The sentences that ask or instruct, or else the last one."""
    sentences = _SENTENCE_END.split(question.strip())
    return [sentence for sentence in sentences if _REQUEST.search(sentence)] or sentences[-1:]
