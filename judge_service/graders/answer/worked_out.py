"""Tell an answer that was worked out from one that only restates the question.

`17 * 23` equals 391, but it earns nothing where the question is "What is 17 * 23?". The same product is a
fair answer to a word problem, so the test is whether the question holds an expression equal to the target.
"""

import re
from collections import Counter
from collections.abc import Callable
from math import gcd, isqrt

from judge_service.graders.answer.brackets import cut, split
from judge_service.graders.answer.comparison import Comparison
from judge_service.graders.answer.equations import EQUALS, read_statement
from judge_service.graders.answer.notation import FUNCTIONS, normalize, without_spaces
from judge_service.graders.answer.numbers import NUMBER
from judge_service.graders.answer.quantities import quantity_in_sentence, read_quantity
from judge_service.graders.answer.question import requests_in
from judge_service.graders.answer.words import SPACED, any_of, is_known_word, pattern, table

_MAX_EXPRESSIONS = 12
_MAX_EXPRESSION_LENGTH = 300

_UNEVALUATED = re.compile(
    r"\\i+nt(?![a-z])|∫|\b(?:Integral|integrate|Derivative|diff|[Ll]imit|det)\(|\\lim(?![a-z])|\blim\s?_"
    r"|\\det(?![a-z])|\\begin\{vmatrix\}|\\[dt]?frac\s?\{\s?(?:d|\\mathrm\{d\}|\\partial)(?:\^\{?\d\}?)?\s?\}"
    r"\s?\{\s?(?:d|\\mathrm\{d\}|\\partial)\s?\\?[a-z]|\bd/d[a-z]\b"
)
_FUNCTION = re.compile(rf"\\(?:{FUNCTIONS}|lfloor|lceil|binom|sum|prod|lcm)|mod|[!|]")
_OPERATOR = re.compile(
    r"[\w)}|!%]\s?[-+*/^]\s?[-\d(\\{|a-z]|\\(?:times|cdot|div|frac)|\d\s?\(|\d[a-z]\b|%.*\d"
)
_ARITHMETIC = re.compile(
    r"(?<![\w./])(?<![/*] )\d+\s?(?:[-+]\s?\d++(?!\s?[a-zA-Z\\(/^*.])|(?:\*|\\times|\\cdot)\s?\d++(?![\^/.]))"
)
_RADICAND = re.compile(r"\\sqrt\{(\d{1,9})\}")
_FRACTION = re.compile(r"-?(?:\\frac\{(\d+)\}\{(\d+)\}|(\d+)/(\d+))")
_ATOM = re.compile(rf"\d+(?:\.\d+)?|{_FUNCTION.pattern}|\\pi|(?<![\\a-zA-Z])[a-zA-Z]{{1,2}}(?![a-zA-Z])")
_TERMS = re.compile(r"(?<=[\w)}])\s?[-+]")
_DIGITS = re.compile(r"\.?\d+(?:[.,]\d+)*")

_DELIMITED = re.compile(r"(?s)\$\$?((?:\\.|[^$\\])+)\$\$?|\\\[(.+?)\\\]|\\\((.+?)\\\)")
_PROSE = re.compile(
    rf"(?<![\\{SPACED}{{])(?!(?:{FUNCTIONS}|mod|pi|d[a-z]|[abcxyz]{{2,3}})\b)[{SPACED}']{{2,}}"
    r"|[\u3040-\u9fff]+|[.,;:](?=\s|$)|[?？。，：$\n]"
)
_OPERATOR_WORDS: dict[str, str] = dict(table("operators"))
_OPERATOR_WORD = re.compile(rf"(?<=[\d)])\s?({any_of(_OPERATOR_WORDS)})")
_PREFIX_WORDS: dict[str, str] = dict(table("prefix_operators"))
_PREFIX_WORD = re.compile(
    rf"((?i:{any_of(_PREFIX_WORDS)})) (\d[\d.]*)(?: (?:{pattern('and')}|by|to) (\d+(?:\.\d+)?))?"
)
_X_AS_TIMES = re.compile(r"(?<=\d)\s?[xX]\s?(?=\d)")
_CALL_IN_TEXT = re.compile(r"\\?(?:gcd|lcm|max|min)\s?\([^()]+\)")
_COEFFICIENT = re.compile(r"^[-+]?\d*")
_REDUCES = re.compile(pattern("reductions"))
_CONVERTS = re.compile(pattern("conversions"))
_LETTER_CASE = re.compile(pattern("letter_case"))
_BRACKETED_SUM = re.compile(r"\([^()]+[-+][^()]+\)")
_RESHAPES = re.compile(pattern("reshapings"))


def restates_question(answer: str, target: str, question: str, compare: Callable[[str], Comparison]) -> bool:
    """Whether the answer leaves undone the work that the question asks for.

    Args:
        answer: The answer, as it was written.
        target: The right answer, as it was written.
        question: What was asked.
        compare: Compares a text with the target.
    """
    if answer == target or (answer.isdigit() and target.isdigit()):
        return False
    steps = (
        [answer] if EQUALS.search(target) and read_statement(target).is_equation else split(answer, EQUALS)
    )
    # In `17 * 23 = 391` one side is worked out, which is enough.
    if len(steps) > 1 and any(
        not _restates(step, target, question, compare) and compare(step) == "equal" for step in steps[::-1]
    ):
        return False
    return _restates(answer, target, question, compare)


def _restates(answer: str, target: str, question: str, compare: Callable[[str], Comparison]) -> bool:
    if _UNEVALUATED.search(answer) and not _UNEVALUATED.search(target):
        return True
    if not question:
        return False
    if _keeps_case(answer, target, question):
        return True
    answer, target = normalize(answer), normalize(target)
    given, wanted = _value_of(answer), _value_of(target)
    if _is_plain(given):
        return _is_left_unconverted(answer, target, question)
    if _spelling(given) == _spelling(wanted):
        return False
    for expression in _expressions(question):
        if _spelling(given) == _spelling(expression):
            return True
        is_unfinished = _is_copy(given, wanted, expression) or _has_work_left(
            given, wanted, expression, question
        )
        if is_unfinished and compare(expression) == "equal":
            return True
    return False


def _keeps_case(answer: str, target: str, question: str) -> bool:
    """Whether the answer is the question's own text, whose case was to be changed."""
    answer, target = answer.strip("'\""), target.strip("'\"")
    is_copy = answer.casefold() == target.casefold() and answer in question and target not in question
    return is_copy and not is_known_word(answer) and bool(_LETTER_CASE.search(question))


def _value_of(text: str) -> str:
    """The text without a name before it or a unit after it."""
    statement = read_statement(text)
    value = text if statement.is_equation else statement.value
    quantity = read_quantity(value) or quantity_in_sentence(value, decimal_comma=False)
    return quantity.amount if quantity else value


def _is_plain(value: str) -> bool:
    """Whether the value has no operation in it. A fraction in lowest terms is one number."""
    if fraction := _FRACTION.fullmatch(without_spaces(value)):
        top, bottom = (int(digits) for digits in fraction.groups() if digits)
        return gcd(top, bottom) == 1 and bottom > 1
    return bool(NUMBER.fullmatch(value)) or not (_OPERATOR.search(value) or _FUNCTION.search(value))


def _is_left_unconverted(answer: str, target: str, question: str) -> bool:
    """Whether the answer is the very amount that was to be put in another unit or notation."""
    digits = _DIGITS.findall(answer)
    given, wanted = read_quantity(answer), read_quantity(target)
    if not digits or not given or not wanted or digits == _DIGITS.findall(target):
        return False
    changes_unit = given.unit and wanted.unit and given.unit != wanted.unit
    return digits == _DIGITS.findall(question) and any(
        digits[0] in request and (changes_unit or _CONVERTS.search(request))
        for request in requests_in(question)
    )


def _expressions(question: str) -> list[str]:
    """The question's last formulas that have an operation in them, normalized, and their sides."""
    found: list[str] = []
    for text in _formulas_in(question)[-4 * _MAX_EXPRESSIONS :]:
        formula = normalize(text).strip("= ")
        found += [part for part in (*cut(formula, EQUALS)[0], formula) if not _is_plain(part)]
    return list(dict.fromkeys(reversed(found)))[:_MAX_EXPRESSIONS]


def _formulas_in(question: str) -> list[str]:
    delimited = [match[match.lastindex or 0] for match in _DELIMITED.finditer(question)]
    text = re.sub(r"\\[()\[\]]|\$", "", question)
    delimited += _CALL_IN_TEXT.findall(text)
    text = _OPERATOR_WORD.sub(lambda word: _OPERATOR_WORDS[word[1]], _X_AS_TIMES.sub("*", text))
    text = _PREFIX_WORD.sub(
        lambda words: _PREFIX_WORDS[words[1].casefold()].format(words[2], words[3] or ""), text
    )
    formulas = (formula.strip() for formula in (*_PROSE.split(text), *delimited))
    return [formula for formula in formulas if 1 < len(formula) <= _MAX_EXPRESSION_LENGTH]


def _spelling(formula: str) -> str:
    return re.sub(r"\\times|\\cdot|[\s{}*]", "", formula)


def _is_copy(answer: str, target: str, expression: str) -> bool:
    """Whether the answer has all of the expression's numbers, letters and functions, unlike the target."""
    given, wanted, asked = (Counter(_ATOM.findall(text)) for text in (answer, target, expression))
    return given != wanted and (given == asked or (given > asked and not wanted >= asked))


def _has_work_left(answer: str, target: str, expression: str, question: str) -> bool:
    """Whether the answer is only a step on the way from the expression to the target."""
    if fraction := _FRACTION.fullmatch(without_spaces(answer)):  # 6/8 is finished, but 782/2 is not.
        top, bottom = (int(digits) for digits in fraction.groups() if digits)
        return not bottom or top % bottom == 0 or bool(_REDUCES.search(question))
    if _is_plain(target):
        return True
    if _RESHAPES.search(question):
        keeps_its_shape = _is_sum(answer) == _is_sum(expression) != _is_sum(target)
        if keeps_its_shape or 0 < len(_factors(answer)) < len(_factors(target)):
            return True
    still_applied = set(_FUNCTION.findall(answer)) & set(_FUNCTION.findall(expression))
    if still_applied - set(_FUNCTION.findall(target)):
        return True
    return any(has_work(answer) and not has_work(target) for has_work in (_has_arithmetic, _has_like_terms))


def _has_like_terms(formula: str) -> bool:
    """Whether a sum has a term of 0, or two terms that differ only in their coefficients."""
    terms = [without_spaces(term) for term in split(formula, _TERMS)]
    kinds = {_COEFFICIENT.sub("", term) for term in terms}
    return len(terms) > 1 and ("0" in terms or len(kinds) < len(terms))


def _factors(formula: str) -> set[str]:
    """The different sums that a product has in brackets."""
    return set() if _is_sum(formula) else set(_BRACKETED_SUM.findall(without_spaces(formula)))


def _is_sum(formula: str) -> bool:
    return len(split(formula, _TERMS)) > 1


def _has_arithmetic(formula: str) -> bool:
    """Whether plain numbers are still to be added or multiplied, or a root still holds a square."""
    radicands = map(int, _RADICAND.findall(formula))
    return bool(_ARITHMETIC.search(formula)) or any(
        radicand % factor**2 == 0 for radicand in radicands for factor in range(2, isqrt(radicand) + 1)
    )
