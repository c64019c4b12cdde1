"""Comparing two quantities: their units here, and their amounts by arithmetic or algebra."""

from dataclasses import replace
from fractions import Fraction

from judge_service.extract.answer.comparison import Algebra, Comparison, Terms, best
from judge_service.extract.answer.numbers import Number, compare_numbers, compare_unequal
from judge_service.extract.answer.quantities import Quantity
from judge_service.extract.answer.tidy import squeeze
from judge_service.extract.answer.units import DEGREE, PERCENT, RADIAN


def compare_quantities(answer: Quantity, target: Quantity, terms: Terms, algebra: Algebra) -> Comparison:
    answer, target = _in_radians_like(answer, target), _in_radians_like(target, answer)

    def at(factor: Fraction) -> Comparison:
        return _compare_amounts(answer, target, factor * answer.scale / target.scale, terms, algebra)

    factors, doubtful = _factors(answer, target)
    comparison = best(map(at, factors)) if factors else _across_units(answer, target, at(Fraction(1)))
    if comparison != "different":
        return comparison
    if answer.approximate or target.approximate or any(at(factor) == "equal" for factor in doubtful):
        return "cannot_tell"
    return "different"


def _factors(answer: Quantity, target: Quantity) -> tuple[list[Fraction], list[Fraction]]:
    """What may turn the answer into the target's unit: for sure, and only if the question says so."""
    one = Fraction(1)
    doubtful = [target.scale / answer.scale] if target.scale != answer.scale else []  # "in millions"
    if answer.unit and target.unit:
        worth = answer.unit.worth(target.unit)
        return [worth] if worth else [], []
    if target.unit == PERCENT:
        return [one, one * 100], doubtful
    if answer.unit == PERCENT:
        # A bare 60 is a count of percent, but a bare 0.6 is more likely a share.
        is_share = any(abs(number.value) < 1 for number in target.numbers)
        return ([one / 100], [one]) if is_share else ([one / 100, one], doubtful)
    if answer.numbers and target.numbers:
        doubtful += answer.unit.conversions() if answer.unit else []
        doubtful += [1 / worth for worth in target.unit.conversions()] if target.unit else []
    return [one], doubtful


def _across_units(answer: Quantity, target: Quantity, amounts: Comparison) -> Comparison:
    """Neither unit converts to the other here: 5 km is not 5 miles, but 8 km may be."""
    both_known = all(each.unit and each.unit.known for each in (answer, target))
    return "different" if both_known and amounts == "equal" else "cannot_tell"


def _in_radians_like(angle: Quantity, other: Quantity) -> Quantity:
    if angle.unit == DEGREE and (other.unit == RADIAN or (not other.unit and r"\pi" in other.amount)):
        return replace(angle, amount=rf"\frac{{\pi}}{{180}}\cdot({_formula(angle)})", numbers=(), unit=None)
    return angle


def _compare_amounts(
    answer: Quantity, target: Quantity, factor: Fraction, terms: Terms, algebra: Algebra
) -> Comparison:
    if answer.numbers and target.numbers:
        scaled = answer.numbers if factor == 1 else [number * factor for number in answer.numbers]
        return best(compare_numbers(each, target.numbers[0], terms) for each in scaled)
    if factor == 1 and squeeze(answer.amount) == squeeze(target.amount):
        return "equal"
    formula = _formula(answer) if factor == 1 else rf"({_formula(answer)})\cdot({factor})"
    comparison = algebra.compare(formula, _formula(target))
    if comparison != "different":
        return comparison
    given, wanted = _number(answer, algebra), _number(target, algebra)
    return compare_unequal(given * factor, wanted, terms) if given and wanted else "different"


def _formula(quantity: Quantity) -> str:
    if not quantity.numbers:
        return quantity.amount
    value = quantity.numbers[0].value
    return str(value) if value.denominator == 1 else rf"\frac{{{value.numerator}}}{{{value.denominator}}}"


def _number(quantity: Quantity, algebra: Algebra) -> Number | None:
    if quantity.numbers:
        return quantity.numbers[0]
    value = algebra.evaluate(quantity.amount)
    return value and Number(value[0], irrational=not value[1])
