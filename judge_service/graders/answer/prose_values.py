"""Find the values in a sentence, and tell from the words around each how it is meant."""

import re
from itertools import pairwise

from judge_service.graders.answer.comparison import Terms
from judge_service.graders.answer.equivalence import NeedsAlgebraError, compare
from judge_service.graders.answer.markers import Span
from judge_service.graders.answer.numbers import NUMBER_WORDS, SCALES, SHORT_SCALES, known_unit
from judge_service.graders.answer.quantities import CHANGE_BEFORE
from judge_service.graders.answer.words import SPACED, any_of, listed, pattern

Value = re.Match[str]
_NEAR = 40
_ROUNDING = 0.05  # An amount that is rounded to two digits is off by this share at most.

_START = r"(?<![\w.^{])[-−]?"
_NUMBER = rf"{_START}(?:\\?[$€£¥₺%])?\d++(?:(?:[.,/:]|\{{,\}})\d++)*+(?:\\?%|°)?"
VALUE = re.compile(
    # Inline math, told from two prices by having no word in it; else a number.
    r"\\\((?:(?!\\\().)+?\\\)|(?<!\\)\$(?:\\text\{[^{}]*\}|\\[a-zA-Z]+|\\\$|(?![a-zA-Z]{2})[^$\n])++\$(?![\d<])"
    # A list of numbers is one value, and so is an amount of money such as $4.2B.
    r"|(?<![\w\]])\[-?[\d./]+(?:, -?[\d./]+)+\](?=\.?\s*\Z)"
    # Accounts write a loss in brackets.
    rf"|[$€£¥]\(\d[\d.,]*\)(?: (?i:{any_of(SCALES)}))?"
    rf"|-?[$€£¥₺]\d[\d.,]* ?{any_of(SHORT_SCALES)}"
    rf"|(?a:{_NUMBER}(?![\w^]))(?: ?(?i:{any_of(SCALES)}))?"
    # Letters right after a decimal, as in 6.85x or 1,250kg, belong to its value.
    rf"|(?a:{_START}\d++(?:[.,]\d++)++[a-zA-Z]{{1,3}}(?![\w^]))"
)
_SPELLED = any_of(NUMBER_WORDS.keys() - listed("not_always_numbers"))
_IN_WORDS = re.compile(rf"(?=[{SPACED}])(?i:{_SPELLED}(?:[ -]{_SPELLED})*)(?!-| of)")
_UNIT = re.compile(r" ?[a-zA-Zçğıöşü/²³]+(?: [a-zA-Z]+){0,2}|[\u4e00-\u9fff]{1,4}")

# What stands just before a value.
_MARKUP = r"[\s:：*_$\\(\"']*(?:textbf\{)?$"
_ASSERTS = re.compile(
    rf"(?:{pattern('before_result')}|{pattern('totals')}(?=\**[:：]))"
    rf"(?: ?{pattern('about', 'adverbs')})*{_MARKUP}"
)
_ASSERTS_TEXT = re.compile(rf"{_ASSERTS.pattern}|{pattern('is')} {pattern('articles')}{_MARKUP}")
_DETAIL = re.compile(rf"(?:{pattern('before_detail', 'bounds')}|[(（]){_MARKUP}")
_BOUND = re.compile(rf"{pattern('bounds', 'operations')}(?: of)?[ $*\\]*$|(?:[\w)] ?[+/×^√]|[\w)] [-*]) ?$")
_DENIED = re.compile(
    rf"{pattern('negations', 'denials_before')}(?: ?{pattern('is', 'adverbs', 'be')})*{_MARKUP}"
)
_ABOUT = re.compile(rf"{pattern('about')}{_MARKUP}")
_NUMBERED = re.compile(rf"{pattern('numbered')} ?$")
_CITED = re.compile(rf"({pattern('document_parts')}) $")
# What stands just after a value.
_UP_TO_A_WORD = rf"[*']* ?(?:[{SPACED}/]+\** ?)??"
_ASSERTED = re.compile(rf"{_UP_TO_A_WORD}(?:{pattern('endings')}|(?:{'|'.join(listed('suffixes'))})\b)")
_DETAIL_AFTER = re.compile(rf"\**{pattern('after_detail')}")
_BOUND_AFTER = re.compile(rf"\**\w?{pattern('bounds_after')}| ?[+×^] ?[\w(\\√]| [-*/] (?:[\d(\\]|[a-z]\b)")
_DENIED_AFTER = re.compile(
    rf"\** (?:{pattern('is')} )?{pattern('negations')}(?! [a-z]+ing)"
    rf"|{_UP_TO_A_WORD}{pattern('denials_after')}"
)
_JOINS = re.compile(
    rf"[\s,，;、*]*(?:{pattern('and', 'between_values')}|[-–~])?[\s*]*(?:(?<![a-z])[a-z]\d? ?= ?)?"
)

_BETWEEN_PARTS = re.compile(rf" ?(?:{pattern('and')} )?")
ANYTHING = re.compile(".+")
_OR = re.compile(pattern("or"))


def values_in(reply: str, span: Span, bold: list[Span]) -> list[Value]:
    """The numbers and formulas in a span, except those that are denied, repeated or only number a step."""
    found = [match for match in VALUE.finditer(reply, *span) if re.search(r"\d|\\pi", match[0])]
    found = [match for match in found if not _follows(_NUMBERED, match)]
    found += [
        match for match in _IN_WORDS.finditer(reply, *span) if _is_meant_as_number(match, span, bold, found)
    ]
    values = [
        match for match in _with_parts_joined(sorted(found, key=re.Match.start)) if not is_denied(match)
    ]
    return values[:1] + [two for one, two in pairwise(values) if not _is_restated(one, two)]


def _with_parts_joined(values: list[Value]) -> list[Value]:
    """Make one value of an amount in parts, such as "2 hours 30 minutes" or "2 1/2"."""
    joined = values[:1]
    for value in values[1:]:
        last, reply = joined[-1], value.string
        units = [reply[part.end() : unit_end(part)].strip() for part in (last, value)]
        gap = reply[unit_end(last) : value.start()]
        is_mixed = gap == " " and last[0].isdigit() and not units[0] and re.fullmatch(r"\d+/\d+", value[0])
        is_compound = all(units) and units[0] != units[1] and _BETWEEN_PARTS.fullmatch(gap)
        if (is_mixed or is_compound) and (whole := ANYTHING.match(reply, last.start(), value.end())):
            joined[-1] = whole
        else:
            joined.append(value)
    return joined


def is_detail(value: Value) -> bool:
    """Whether the value only says when, where or of how many, as in "after 3 days"."""
    return _follows(_DETAIL, value) or _precedes(_DETAIL_AFTER, value)


def cited_part(value: Value) -> str | None:
    """The word "page" of "page 60", if the value may only say where in a document something stands."""
    word = _CITED.search(value.string, max(0, value.start() - _NEAR), value.start())
    return word[1].lower() if word else None


def is_change(value: Value) -> bool:
    """Whether the value is the size of a change, as in "an increase of 3%"."""
    return _follows(CHANGE_BEFORE, value)


def is_bound(value: Value) -> bool:
    """Whether the value is a bound or an operand, as in "more than 3" or "3 + x"."""
    return _follows(_BOUND, value) or _precedes(_BOUND_AFTER, value)


def are_listed(first: Value, second: Value) -> bool:
    """Whether only a comma or a word such as "and" stands between two values."""
    return bool(_JOINS.fullmatch(first.string, first.end(), second.start()))


def has_rival(value: Value, span: Span) -> bool:
    """Whether an "or" in the span offers something other than the same amount again."""
    seconds = (VALUE.search(value.string, word.end(), span[1]) for word in _OR.finditer(value.string, *span))
    return not all(second and _is_same_amount(value, second) for second in seconds)


def _is_meant_as_number(words: Value, span: Span, bold: list[Span], digits: list[Value]) -> bool:
    """A number word counts if it is bold, asserted or first, unlike the "two" of "the two sides"."""
    if any(digit.start() <= words.start() < digit.end() for digit in digits) or words[0].lower() in SCALES:
        return False
    opens = not words.string[span[0] : words.start()].strip()
    return words.span() in bold or opens or (not digits and _follows(_ASSERTS, words))


def is_asserted(value: Value) -> bool:
    """Whether the sentence says that something is this value, as "is 3" and "3'tür" do."""
    if _precedes(_BOUND_AFTER, value) or _precedes(_DETAIL_AFTER, value):
        return False
    is_text = not re.search(r"\d", value[0])
    return _follows(_ASSERTS_TEXT if is_text else _ASSERTS, value) or _precedes(_ASSERTED, value)


def is_denied(value: Value) -> bool:
    """Whether the words beside the value rule it out, as in "not 3" or "3 is wrong"."""
    return _follows(_DENIED, value) or _precedes(_DENIED_AFTER, value)


def _is_restated(first: Value, second: Value) -> bool:
    """Whether the second value only says the first again, as in "3/4, or 75%"."""
    return bool(_OR.search(first.string[first.end() : second.start()][:20])) and _is_same_amount(
        first, second
    )


def _is_same_amount(first: Value, second: Value) -> bool:
    one, other = (value.string[value.start() : unit_end(value)] for value in (first, second))
    # "$1,577 million, or about $1.6 billion" is one amount, but "100 or about 101" is two guesses.
    is_rounded = _follows(_ABOUT, second) and _scale_of(first) != _scale_of(second) != ""
    terms = Terms(tolerance=_ROUNDING if is_rounded else 0)
    try:
        return key_of(first[0]) != key_of(second[0]) and compare(other, one, terms) == "equal"
    except NeedsAlgebraError:
        return False


def _scale_of(value: Value) -> str:
    word = value[0].rpartition(" ")[2].lower()
    return word if word in SCALES else ""


def _follows(words: re.Pattern[str], value: Value) -> bool:
    return bool(words.search(value.string, max(0, value.start() - _NEAR), value.start()))


def _precedes(words: re.Pattern[str], value: Value) -> bool:
    return bool(words.match(value.string, value.end()))


def unit_end(value: Value) -> int:
    """Where the value ends, with its unit if that is a known measure, so that 24 m is not taken for 24 cm."""
    words = _UNIT.match(value.string, value.end()) if value[0][-1].isdigit() and value[0][0] != "$" else None
    text = words[0] if words else ""
    for end in range(len(text), 0, -1):
        is_whole = end == len(text) or text[end] == " " or text[end] >= "\u4e00"
        if is_whole and (unit := known_unit(text[:end])) and unit.name != "count" and text[:end] != " in":
            return value.end() + len(text[:end].rstrip())
    return value.end()


def key_of(value: str) -> str:
    """A spelling by which two mentions of one value are recognised, such as 1000 for `$1,000`."""
    digits = re.sub(r"\\text\{[^{}]*\}|[\\$€£¥₺%°,{}() ]|\.0+\b", "", value.rpartition("=")[2]).lower()
    return str(NUMBER_WORDS.get(digits, digits))
