"""Decide whether an answer is the target. Start here to read how answers are compared.

Each `as_` function handles one shape, and compares its parts recursively, down to quantities and
words. The small shapes (option letters, times of day and ratios) are in this file.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from judge_service.graders.answer.brackets import bracket_string, nesting, split
from judge_service.graders.answer.comparison import (
    MAX_LENGTH,
    Algebra,
    Comparer,
    Comparison,
    Finding,
    Terms,
    best,
    equal_if,
    equal_or_unknown,
    in_order,
)
from judge_service.graders.answer.equations import as_inequalities, as_ranking, as_sentence, as_statements
from judge_service.graders.answer.grids import compare_grids
from judge_service.graders.answer.lists import as_lists
from judge_service.graders.answer.literals import compare_literals, exact_value
from judge_service.graders.answer.notation import normalize, variables, without_spaces
from judge_service.graders.answer.quantities import as_formulas, as_numbers
from judge_service.graders.answer.regions import as_regions
from judge_service.graders.answer.shorthand import read_family, written_out
from judge_service.graders.answer.words import compare_words, is_formula, pattern
from judge_service.graders.answer.worked_out import restates_question

_PLUS_CONSTANT = re.compile(r"(.+?)\s?\+\s?[Cc]|[Cc]\s?(?:\+|(?=-))(.+)")
_MAX_NESTING = 20
_MAX_RELATIONS = 100
_CHOICE_TYPES = ("single_choice", "multiple_choice")
_FILLER = re.compile(rf"{pattern('option_words', 'and')}|[\s,;.&'\"()\[\]{{}}\\]")
_WITH_TEXT = re.compile(
    rf"(?:{pattern('option_words')}\s?)?\(?([A-Z])(?:[.):,]|(?<![AI])\s(?=\w\w|[(-]))(.+)"
)
_LOWER_OPTION = re.compile(r"(?<!\w)\([a-h]\)")
_SECOND_THOUGHT = re.compile(rf"{pattern('or', 'doubts')}|(?<![a-zA-Z°])[A-Z](?![a-zA-Z]|(?<=[AI]) [a-z])")
_DENIED = re.compile(rf"\s?(?:\w+\s)?{pattern('negations')}\W*(?:\w+)?$")
_OR = re.compile(rf"{pattern('or')}|/")
_COLON_OR_WORD = re.compile(f":|{pattern('ratio_words')}")
_HALF_DAY = pattern("morning", "afternoon")
_AFTERNOON = re.compile(pattern("afternoon"))
_CLOCK = re.compile(
    rf"(?P<before>{_HALF_DAY})?\s?(?P<hour>[01]?\d|2[0-4])(?:(?P<mark>:|\s?{pattern('hour_marks')})"
    rf"(?:(?P<minute>[0-5]\d)(?::00|{pattern('minute_marks')})?)?)?\s?(?P<after>{_HALF_DAY})?"
)


class NeedsAlgebraError(Exception):
    """Only a math worker can make this comparison."""


class _NoAlgebra:
    def compare(self, *formulas: object, **named: object) -> NoReturn:
        raise NeedsAlgebraError

    evaluate = ratio_sign = compare_derivatives = compare


@dataclass(frozen=True)
class _Comparer:
    terms: Terms
    algebra: Algebra

    def __call__(self, answer: str, target: str) -> Comparison:
        if without_spaces(answer) == without_spaces(target):
            return "equal"
        for as_shape in _SHAPES:
            if comparison := as_shape(answer, target, self):
                return comparison
        return compare_words(answer, target)


def check(answer: str, target: str, terms: Terms, algebra: Algebra | None = None) -> Finding:
    """`compare`, and then refuse an answer that only restates the question."""
    comparison = compare(answer, target, terms, algebra)
    if comparison == "different" or answer == target or _is_too_large(answer) or _is_too_large(target):
        return comparison
    is_restated = restates_question(
        answer, target, terms.question, lambda text: compare(text, target, terms, algebra)
    )
    return "restated" if is_restated and not exact_value(target, terms) else comparison


def first_equals(
    answers: list[str], algebra: Algebra | None = None, skip_formulas: bool = False
) -> list[int]:
    """For each answer, the index of the first answer in the group of those that equal it."""

    def are_equal(answer: str, other: str) -> bool:
        if answer.isdigit() and other.isdigit():
            return answer.lstrip("0") == other.lstrip("0")
        with suppress(*[NeedsAlgebraError] if skip_formulas else []):
            return compare(answer, other, Terms(), algebra) == "equal"
        return False

    firsts: list[int] = []
    for index, answer in enumerate(answers):
        equals = (first for first in dict.fromkeys(firsts) if are_equal(answer, answers[first]))
        firsts.append(next(equals, index))
    return firsts


def compare(answer: str, target: str, terms: Terms, algebra: Algebra | None = None) -> Comparison:
    """Compare an answer with one target, both as they were written.

    Args:
        answer: The answer that was found in the reply.
        target: The right answer.
        terms: The tolerance, and what else the rubric and the sample say about comparing.
        algebra: What evaluates formulas. Only a worker process has one.

    Raises:
        NeedsAlgebraError: Formulas have to be evaluated, and no `algebra` was given.
    """
    if answer == target:
        return "equal"
    if exactly := compare_grids(answer, target) or compare_literals(answer, target, terms):
        return exactly
    if (ours := bracket_string(answer)) and (theirs := bracket_string(target)):
        return equal_if(ours == theirs)
    if any(_is_too_large(text) for text in (answer, target)):
        return "cannot_tell"
    answer, target = normalize(answer), normalize(target)
    if not answer or not target:
        return "cannot_tell"
    if by_letter := compare_options(answer, target, terms.answer_type):
        return by_letter
    comparer = _Comparer(terms, algebra or _NoAlgebra())
    given = read_family(written_out(answer, like=target))
    wanted = read_family(written_out(target, like=answer))
    given = given.named_like(wanted)
    comparison = best(comparer(shifted, wanted.text) for shifted in given.shifts(wanted))
    if comparison == "equal":
        return "cannot_tell" if given.ranges_differ(wanted) else "equal"
    return equal_or_unknown(comparison) if given.has_other_forms or wanted.has_other_forms else comparison


def _is_too_large(text: str) -> bool:
    relations = sum(map(text.count, ("=", "∈", r"\in", "∖", r"\setminus")))
    return len(text) > MAX_LENGTH or nesting(text) > _MAX_NESTING or relations > _MAX_RELATIONS


def compare_options(answer: str, target: str, answer_type: str | None) -> Comparison | None:
    """Compare option letters, as in `B`, `(B) Paris` or `A and C`. None unless both sides name options."""
    is_choice = answer_type in _CHOICE_TYPES
    if _LOWER_OPTION.fullmatch(target) and (option := _LOWER_OPTION.match(answer)):
        rest = answer[option.end() :]
        if rest[:1] == " " and not _LOWER_OPTION.search(rest):  # `(c) x^2` is read as `(C) x^2` would be.
            answer, target = option[0].upper() + rest, target.upper()
    wanted = _letters(target, any_case=is_choice)
    if not wanted and not is_choice and not _WITH_TEXT.fullmatch(target):
        return None
    given = _letters(answer, any_case=is_choice)
    if not (wanted or given or is_choice):  # two names, such as C. Bale and C. Ronaldo
        return None
    if (
        wanted
        and len(guesses := _OR.split(answer)) > 1
        and all(_letters(guess, is_choice) for guess in guesses)
    ):
        return "different"
    given, wanted = given or _letter_with_text(answer), wanted or _letter_with_text(target)
    if not given or not wanted:
        return None
    if given == wanted or set(given) != set(wanted):
        return equal_if(given == wanted)
    # The same letters in another order are the same options, but not the same ranking.
    is_set = answer_type is None and list(wanted) == sorted(set(wanted)) and len(target) > len(wanted)
    return "equal" if is_choice or is_set else "cannot_tell"


def _letters(text: str, any_case: bool) -> str | None:
    """A run such as USA or YES is a word, so only early letters count in one."""
    letters = _FILLER.sub("", text)
    if any_case and re.fullmatch("[a-h]+", letters):
        return letters.upper()
    return letters if re.fullmatch("[A-Z]|[A-L]+" if any_case else "[A-Z]|[A-H]+", letters) else None


def _letter_with_text(text: str) -> str | None:
    parts = _WITH_TEXT.fullmatch(text)
    return parts[1] if parts and not (_SECOND_THOUGHT.search(parts[2]) or _DENIED.match(parts[2])) else None


class _Time(NamedTuple):
    written: tuple[int, int]
    in_24_hours: tuple[int, int]
    names_half: bool  # of the day


def as_antiderivatives(answer: str, target: str, compare: Comparer) -> Comparison | None:
    """Two formulas that both add a constant C are equal if their derivatives are."""
    given, wanted = _PLUS_CONSTANT.fullmatch(answer), _PLUS_CONSTANT.fullmatch(target)
    if not given or not wanted or not is_formula(answer) or not is_formula(target):
        return None
    ours, theirs = given[1] or given[2], wanted[1] or wanted[2]
    letters = variables(theirs.replace(r"\int", "")) - {"d"}
    variable = "x" if "x" in letters else min(letters, default="")
    # In `a + b + C` and in `ax^2 + bx + c` the last letter is no constant of integration.
    is_constant = len(letters) == 1 or (variable == "x" and "C" in target)
    if not is_constant or variable not in ("x", "y", "z", "t", "u", r"\theta") or {"c", "C"} & letters:
        return None
    if r"\int" in ours:
        return "cannot_tell"  # Its derivative would match, though it only restates the question.
    return compare.algebra.compare_derivatives(ours, theirs, variable.lstrip("\\"))


def as_times(answer: str, target: str, compare: Comparer) -> Comparison | None:
    """4:30 is not 2:15, as a ratio would be, and it may be 16:30."""
    ours, theirs = _clock(answer), _clock(target)
    if ours is None or theirs is None:
        return None
    reads_alike = ours.written == theirs.written and not (ours.names_half and theirs.names_half)
    return "equal" if reads_alike or ours.in_24_hours == theirs.in_24_hours else "cannot_tell"


def as_ratios(answer: str, target: str, compare: Comparer) -> Comparison | None:
    if ":" not in answer + target:
        return None
    ours, theirs = split(answer, _COLON_OR_WORD), split(target, _COLON_OR_WORD)
    if not ours or not theirs or len(ours) == len(theirs) == 1 or not all(map(is_formula, ours + theirs)):
        return None
    if len(ours) == len(theirs):
        if in_order(ours, theirs, compare) == "equal":
            return "equal"
        scaled = in_order(_over_last(ours), _over_last(theirs), compare)
        # 4:2 is 2:1 as a ratio, but not as a score, and 1:10:20 may be a time.
        is_tally = all(map(str.isdigit, ours + theirs)) and (
            len(ours) == 2 or all(len(term) == 2 for term in ours[1:] + theirs[1:])
        )
        return "cannot_tell" if scaled == "equal" and is_tally else scaled
    if len(ours) + len(theirs) > 3:
        return "cannot_tell"
    comparison = compare(*(_over_last(terms)[0] if terms[1:] else terms[0] for terms in (ours, theirs)))
    return equal_or_unknown(comparison) if _clock(answer) or _clock(target) else comparison


def _clock(text: str) -> _Time | None:
    clock = _CLOCK.fullmatch(text)
    if not clock or not (clock["minute"] or clock["after"] or clock["mark"] not in (None, ":")):
        return None
    hour, minute = int(clock["hour"]), int(clock["minute"] or 0)
    half = clock["before"] or clock["after"]
    full_hour = hour % 12 + 12 * bool(_AFTERNOON.fullmatch(half)) if half else hour
    return _Time((hour, minute), (full_hour, minute), bool(half))


def _over_last(terms: list[str]) -> list[str]:
    return [rf"\frac{{{term}}}{{{terms[-1]}}}" for term in terms[:-1]]


# Each returns None unless both sides have its shape. The first that applies decides.
_SHAPES = (
    as_numbers,
    as_sentence,
    as_times,
    as_ranking,
    as_regions,
    as_lists,
    as_statements,
    as_inequalities,
    as_ratios,
    as_antiderivatives,
    as_formulas,
)
