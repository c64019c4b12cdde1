"""Read and compare statements about a value: `x = 5`, `f(x) = 2x`, `x + y = 1`, `a < b < c`."""

import re
from dataclasses import dataclass, replace

from judge_service.graders.answer.brackets import cut
from judge_service.graders.answer.comparison import Comparer, Comparison, equal_or_unknown, in_order
from judge_service.graders.answer.notation import VARIABLE, rename, variables, without_spaces
from judge_service.graders.answer.quantities import QUALIFIER, read_quantity
from judge_service.graders.answer.words import has_words, is_formula, pattern

INEQUALITY = re.compile("[<>≤≥≠]")
EQUALS = re.compile("[=≈]")
_NAME = re.compile(
    rf"(?:m?\\(?:angle|triangle|Delta|max|min))?(?:(?:[^\W\d]|{VARIABLE})+?'*|\|[A-Za-z]+\||\\[a-z]+\{{[A-Za-z]+\}})"
    rf"(?:\^\{{-1\}})?(?:\([^()]*\))?|\({VARIABLE}(?:\(\w\))?(?:,{VARIABLE}(?:\(\w\))?)+\)"
)
_FUNCTION = re.compile(r"[a-zA-Z](?:\(([a-z](?:,[a-z])*)\)|_\{([a-z])\})")
_DENIAL = re.compile(pattern("negations", "or", "doubts", "suppositions"))
_MAX_NAME_LENGTH = 40
_SENTENCE = re.compile(rf"((?:[^\W\d]|[\s'$-])+?)\s?(?::|{pattern('is')}:?)\s*(.+)")
_OPENER = re.compile(rf"{pattern('before_values')}\s(?=[\d(\\])")
_MEASURED = rf"(?:[A-Z]{{2}}|(?![xyz]){VARIABLE})"
_MEASURE = re.compile(
    rf"\\(?:sin|cos|tan|cot)(?:\\angle[A-Z]+|{_MEASURED})|{_MEASURED}(?:[:/]{_MEASURED})+|\\frac\{{{_MEASURED}\}}\{{{_MEASURED}\}}"
    r"|\\frac\{d[a-z]\}\{d[a-z]\}"
)
_CHAIN = re.compile(r"[a-zA-Z](?:<[a-zA-Z]){2,}|[a-zA-Z](?:>[a-zA-Z]){2,}")


@dataclass(frozen=True)
class Statement:
    """A value, with what it is said to equal. `left` is a name, unless this is an equation."""

    value: str
    left: str | None = None
    is_equation: bool = False
    rounded: str | None = None  # the 1.41 of `\sqrt{2} ≈ 1.41`

    @property
    def difference(self) -> str:
        return f"({self.left})-({self.value})"


def read_statement(text: str) -> Statement:
    sides, signs = cut(text, EQUALS)
    if not signs or not all(sides) or _DENIAL.search(sides[0]):
        return Statement(text)
    left = sides[0]
    is_name = len(left) <= _MAX_NAME_LENGTH and bool(_NAME.fullmatch(without_spaces(left)))
    last = signs.index("≈") if "≈" in signs else len(signs)
    if last == 0 and is_name:
        last = 1
    rounded = sides[-1] if last < len(signs) else None
    if last == 0 or not (is_name or variables(left)):  # a calculation, such as 9 * 2 = 18
        return Statement(sides[last], rounded=rounded)
    return Statement(sides[last], without_spaces(left) if is_name else left, not is_name, rounded)


def with_arguments_of(target: Statement, answer: Statement) -> Statement:
    """`f(x) = x` as `f(z) = z`, where the target calls the argument z."""
    ours, theirs = _arguments(answer), _arguments(target)
    if not ours or len(ours) != len(theirs) or (set(theirs) - set(ours)) & variables(answer.value):
        return answer
    names = dict(zip(ours, theirs, strict=True))
    return Statement(rename(answer.value, names), rename(answer.left or "", names))


def ascending(text: str) -> tuple[list[str], list[str]]:
    """The sides and signs of a chain of inequalities, turned so that it rises."""
    sides, signs = cut(text, INEQUALITY)
    if signs and set(signs) <= set(">≥"):
        return sides[::-1], [{">": "<", "≥": "≤"}[sign] for sign in reversed(signs)]
    return sides, signs


def _arguments(statement: Statement) -> list[str]:
    function = _FUNCTION.fullmatch(statement.left or "")
    return (function[1] or function[2]).split(",") if function else []


def as_sentence(answer: str, target: str, compare: Comparer) -> Comparison | None:
    r"""One side is bare, and the other says what it is: "The area is \sqrt{2}"."""
    ours, theirs = _stated_value(answer), _stated_value(target)
    if bool(ours) == bool(theirs) or not _is_math(target if ours else answer):
        return None
    return equal_or_unknown(compare(ours or answer, theirs or target))


def as_statements(answer: str, target: str, compare: Comparer) -> Comparison | None:
    given, wanted = read_statement(answer), read_statement(target)
    if (given.value, wanted.value) == (answer, target):
        return None
    if given.is_equation or wanted.is_equation:
        return _compare_equations(given, wanted, compare)
    given = with_arguments_of(wanted, given)
    comparison = _compare_values(given, wanted, compare)
    if not given.left or not wanted.left or _same_name(given.left, wanted.left):
        return comparison
    if comparison == "different" and not variables(f"{given.value} {wanted.value}"):
        return "different"
    return _compare_equations(given, wanted, compare)


def as_ranking(answer: str, target: str, compare: Comparer) -> Comparison | None:
    """`b, a, c` for `b < a < c`. In another order it may run the other way."""
    chain, listed = without_spaces(target), without_spaces(answer)
    if not _CHAIN.fullmatch(chain) or not re.fullmatch("[a-zA-Z](?:,[a-zA-Z])+", listed):
        return None
    return "equal" if INEQUALITY.sub(",", chain) == listed else "cannot_tell"


def as_inequalities(answer: str, target: str, compare: Comparer) -> Comparison | None:
    (ours, our_signs), (theirs, their_signs) = ascending(answer), ascending(target)
    if not our_signs or not their_signs or not all(ours + theirs):
        return None
    if our_signs == their_signs and in_order(ours, theirs, compare) == "equal":
        return "equal"
    if our_signs == their_signs and len(ours) == 2 and all(map(is_formula, ours + theirs)):
        differences = (f"({low})-({high})" for low, high in (ours, theirs))
        return "equal" if compare.algebra.ratio_sign(*differences) == 1 else "cannot_tell"
    is_reordered = len(ours) > 2 and ours != theirs and sorted(ours) == sorted(theirs)
    return "different" if is_reordered else "cannot_tell"


def _stated_value(text: str) -> str | None:
    if (opener := _OPENER.match(text)) and _is_math(rest := text[opener.end() :]) and not rest.isdigit():
        return rest
    parts = _SENTENCE.fullmatch(text)
    if not parts or not has_words(parts[1]) or QUALIFIER.search(text, 0, parts.start(2)):
        return None
    return parts[2] if _is_math(parts[2]) else None


def _is_math(text: str) -> bool:
    if has_words(text):
        return bool((quantity := read_quantity(text)) and quantity.unit and quantity.unit.known)
    return bool(re.search(r"[\d\\]", text))


def _compare_values(given: Statement, wanted: Statement, compare: Comparer) -> Comparison:
    """A target's own rounding is as good as its value. An answer's may be a second guess."""
    comparison = compare(given.value, wanted.value)
    if comparison != "equal" and wanted.rounded and compare(given.value, wanted.rounded) == "equal":
        return "equal"
    if comparison == "different" and given.rounded and compare(given.rounded, wanted.value) == "equal":
        return "cannot_tell"
    return comparison


def _compare_equations(given: Statement, wanted: Statement, compare: Comparer) -> Comparison:
    if (not given.left or not wanted.left) and _names_a_value(given, wanted):
        return equal_or_unknown(compare(given.value, wanted.value))
    sides = [side for statement in (given, wanted) for side in (statement.left, statement.value) if side]
    if not all(is_formula(side) or re.fullmatch("[a-zA-Z]{2}", side) for side in sides):
        return "cannot_tell"
    if not given.left or not wanted.left:
        equation, formula = (given, wanted) if given.left else (wanted, given)
        if compare.algebra.compare(equation.left or "", equation.value) == "equal":  # an identity
            return compare(given.value, wanted.value)
        if equation is given or not variables(formula.value) or "y" in variables(formula.value):
            return "cannot_tell"
        given = replace(given, left="y")  # a curve, given by its formula alone
    return "equal" if compare.algebra.ratio_sign(given.difference, wanted.difference) else "cannot_tell"


def _names_a_value(given: Statement, wanted: Statement) -> bool:
    """Does the one equation give the value asked for, as `a + b = 7` may? `x + y = 1` is a line."""
    left = without_spaces(given.left or wanted.left or "")
    if _MEASURE.fullmatch(left):
        return True
    is_constant = not variables(wanted.value) and wanted.value not in ("0", "1")
    is_compound = len(variables(left)) > 1 or left.startswith("|")
    return bool(wanted.left) and is_constant and is_compound and not variables(left) & set("xyz")


def _same_name(first: str, second: str) -> bool:
    """`y`, `f(x)` and `f` may name one function."""
    names = {first, second}
    stems = {name.partition("(")[0] for name in names}
    return len(names) == 1 or (
        any(name.endswith("(x)") for name in names)
        and bool(names & (stems | {"y"}))
        and len(stems - {"y"}) == 1
    )
