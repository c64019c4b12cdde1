"""Is an answer the target? Each shape is taken apart here, down to quantities and words."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NoReturn

from judge_service.extract.answer import equations
from judge_service.extract.answer.amounts import compare_quantities
from judge_service.extract.answer.brackets import nesting, split
from judge_service.extract.answer.comparison import (
    Algebra,
    Comparison,
    Terms,
    in_any_order,
    in_order,
    unsure,
    worst,
)
from judge_service.extract.answer.equations import Statement, read_statement, variables
from judge_service.extract.answer.lists import Parts, read_parts
from judge_service.extract.answer.markers import MAX_LENGTH
from judge_service.extract.answer.options import compare_options
from judge_service.extract.answer.quantities import Quantity, quantity_in_sentence, read_quantity
from judge_service.extract.answer.regions import EVIDENT, compare_regions, read_region
from judge_service.extract.answer.text import compare_words, has_words, is_formula, is_known_word
from judge_service.extract.answer.tidy import squeeze, tidy

_MAX_NESTING = 20
_MAX_RELATIONS = 100
_COLON = re.compile(":")
_CLOCK = re.compile(r"0?(\d{1,2}:[0-5]\d)(?::00)?\s?([^\d:]*)")
_PAIR = re.compile(r"-?\d+,\d+")


class NeedsAlgebraError(Exception):
    """Only a math worker can make this comparison."""


class _NoAlgebra:
    def compare(self, *formulas: object, **named: object) -> NoReturn:
        raise NeedsAlgebraError

    evaluate = ratio_sign = compare


def compare(answer: str, target: str, terms: Terms, algebra: Algebra | None = None) -> Comparison:
    """Without `algebra`, raises `NeedsAlgebraError` where formulas would have to be worked out."""
    if answer == target:
        return "equal"
    if any(_is_too_large(text) for text in (answer, target)):
        return "cannot_tell"
    answer, ours = equations.without_declarations(tidy(answer))
    target, theirs = equations.without_declarations(tidy(target))
    if not answer or not target:
        return "cannot_tell"
    if by_letter := compare_options(answer, target, terms.answer_type):
        return by_letter
    if not has_words(answer) and not has_words(target):
        answer = equations.with_parameter_of(target, answer, ours | theirs)
    return _Comparer(terms, algebra or _NoAlgebra()).compare(answer, target)


def _is_too_large(text: str) -> bool:
    relations = sum(map(text.count, ("=", "∈", r"\in", "∖", r"\setminus")))
    return len(text) > MAX_LENGTH or nesting(text) > _MAX_NESTING or relations > _MAX_RELATIONS


@dataclass(frozen=True)
class _Comparer:
    terms: Terms
    algebra: Algebra

    def compare(self, answer: str, target: str) -> Comparison:
        """The first rule that applies to both sides decides."""
        if squeeze(answer) == squeeze(target):
            return "equal"
        rules = (
            self._numbers,
            self._regions,
            self._parts,
            self._statements,
            self._inequalities,
            self._ratios,
        )
        for rule in (*rules, self._formulas):
            if comparison := rule(answer, target):
                return comparison
        return compare_words(answer, target)

    def _quantity(self, text: str) -> Quantity | None:
        return read_quantity(text, self.terms.decimal_comma)

    def _numbers(self, answer: str, target: str) -> Comparison | None:
        wanted = read_quantity(target)
        if not wanted or not wanted.numbers:
            return None
        if (given := self._quantity(answer)) and given.numbers:
            comparison = compare_quantities(given, wanted, self.terms, self.algebra)
            # 5,1 is also a list, which 1,5 matches.
            are_pairs = comparison != "equal" and _PAIR.fullmatch(answer) and _PAIR.fullmatch(target)
            is_turned = are_pairs and answer.split(",") == target.split(",")[::-1]
            return None if is_turned else comparison
        if given := quantity_in_sentence(answer, self.terms.decimal_comma):
            comparison = compare_quantities(given, wanted, self.terms, self.algebra)
            return comparison if self.terms.answer_type == "number" else unsure(comparison)
        return None

    def _regions(self, answer: str, target: str) -> Comparison | None:
        if not (EVIDENT.search(answer) or EVIDENT.search(target) or self.terms.answer_type == "interval"):
            return None
        # Several pairs in a row are points or lists as often as intervals.
        if all(re.fullmatch(r"[^<>≤≥≠∪∖∞]*[)\]],\s?[(\[][^<>≤≥≠∪∖∞]*", text) for text in (answer, target)):
            return None
        given, wanted = read_region(answer), read_region(target)
        if given and wanted:
            return compare_regions(given, wanted, self.compare, self._evaluate)
        is_range = wanted and len(wanted.parts) == 1 and not read_parts(answer, thousands=False).is_tuple
        return "cannot_tell" if is_range and not has_words(answer) else None

    def _evaluate(self, formula: str) -> Fraction | None:
        quantity = read_quantity(formula)
        if not quantity or quantity.unit or quantity.scale != 1:
            return None
        if quantity.numbers:
            return quantity.numbers[0].value
        value = self.algebra.evaluate(quantity.amount)
        return value[0] if value else None

    def _parts(self, answer: str, target: str) -> Comparison | None:
        for thousands in ((True, True), (False, True), (True, False), (False, False)):
            given, wanted = map(read_parts, (answer, target), thousands)
            if len(given.items) == len(wanted.items):
                break
        else:
            given, wanted = read_parts(answer, thousands=True), read_parts(target, thousands=True)
        if not given.items or not wanted.items:
            return None
        if len(given.items) == len(wanted.items) == 1:
            inner = given.items[0], wanted.items[0]
            return None if inner == (answer, target) else self.compare(*inner)
        if inner_tuple := self._named_tuple(answer, target, given, wanted):
            return inner_tuple
        comparison = self._compare_parts(given, wanted)
        if comparison == "equal" or not any(map(self._is_prose, given.items + wanted.items)):
            return comparison
        return compare_words(answer, target)

    def _named_tuple(self, answer: str, target: str, given: Parts, wanted: Parts) -> Comparison | None:
        """One side is a single thing that holds the other's parts: `(x, y) = (1, 2)` or `{(1, 2)}`."""
        inner = [
            read_statement(parts.items[0]).value if len(parts.items) == 1 else text
            for text, parts in ((answer, given), (target, wanted))
        ]
        return None if inner == [answer, target] else self.compare(*inner)

    def _compare_parts(self, given: Parts, wanted: Parts) -> Comparison:
        if len(wanted.items) == 1 and not given.is_tuple:
            # "1/2 or 0.5" says one thing twice; "3 or 4" hedges; "2 h and 30 min" is one amount.
            comparison = worst(self.compare(item, wanted.items[0]) for item in given.items)
            units = {quantity.unit for item in given.items if (quantity := self._quantity(item))} - {None}
            return unsure(comparison) if len(units) > 1 else comparison
        if given.names and wanted.names and not (given.are_roots and wanted.are_roots):
            if sorted(given.names) == sorted(wanted.names):
                by_name = dict(zip(given.names, given.items, strict=True))
                return in_order([by_name[name] for name in wanted.names], wanted.items, self.compare)
            return in_any_order(given.items, wanted.items, self.compare)
        if given.is_tuple or wanted.is_tuple or (wanted.names and not wanted.are_roots):
            comparison = in_order(given.in_name_order, wanted.in_name_order, self.compare)
            is_set = any(parts.is_unordered and not parts.names for parts in (given, wanted))
            return "cannot_tell" if comparison == "equal" and is_set else comparison
        ours, theirs = (
            [read_statement(item).value for item in parts.items] if parts.are_roots else parts.items
            for parts in (given, wanted)
        )
        comparison = in_any_order(ours, theirs, self.compare)
        may_be_ranking = self.terms.answer_type == "text" or (
            not any(map(self._quantity, theirs)) and all(map(has_words, theirs))
        )
        if comparison == "equal" and may_be_ranking and not wanted.is_unordered:
            return unsure(in_order(ours, theirs, self.compare))
        return comparison

    def _is_prose(self, text: str) -> bool:
        value = read_statement(text).value
        is_math = self._quantity(value) or (not has_words(value) and re.search(r"[\d<>≤≥≠]", value))
        return not (is_math or is_known_word(value))

    def _statements(self, answer: str, target: str) -> Comparison | None:
        given, wanted = read_statement(answer), read_statement(target)
        if (given.value, wanted.value) == (answer, target):
            return None
        if given.is_equation or wanted.is_equation:
            return self._equations(given, wanted)
        given = equations.with_arguments_of(wanted, given)
        comparison = self.compare(given.value, wanted.value)
        if comparison != "equal" and wanted.rounded and self.compare(given.value, wanted.rounded) == "equal":
            comparison = "equal"
        if (
            comparison == "different"
            and given.rounded
            and self.compare(given.rounded, wanted.value) == "equal"
        ):
            comparison = "cannot_tell"
        if given.left and wanted.left and not _same_name(given.left, wanted.left):
            has_variables = variables(given.value) or variables(wanted.value)
            return (
                "different"
                if comparison == "different" and not has_variables
                else self._equations(given, wanted)
            )
        return comparison

    def _equations(self, given: Statement, wanted: Statement) -> Comparison:
        sides = [side for each in (given, wanted) for side in (each.left, each.value) if side]
        if not all(is_formula(side) or re.fullmatch("[a-zA-Z]{2}", side) for side in sides):
            return "cannot_tell"
        if not given.left or not wanted.left:
            equation, formula = (given, wanted) if given.left else (wanted, given)
            if self.algebra.compare(equation.left or "", equation.value) == "equal":  # an identity
                return self.compare(given.value, wanted.value)
            if equation is given or not variables(formula.value) or "y" in variables(formula.value):
                return "cannot_tell"
            given = replace(given, left="y")  # a curve, given by its formula alone
        return "equal" if self.algebra.ratio_sign(given.difference, wanted.difference) else "cannot_tell"

    def _inequalities(self, answer: str, target: str) -> Comparison | None:
        (ours, our_signs), (theirs, their_signs) = equations.ascending(answer), equations.ascending(target)
        if not our_signs or not their_signs or not all(ours + theirs):
            return None
        if our_signs == their_signs and in_order(ours, theirs, self.compare) == "equal":
            return "equal"
        if our_signs == their_signs and len(ours) == 2 and all(map(is_formula, ours + theirs)):
            differences = (f"({low})-({high})" for low, high in (ours, theirs))
            return "equal" if self.algebra.ratio_sign(*differences) == 1 else "cannot_tell"
        is_reordered = len(ours) > 2 and ours != theirs and sorted(ours) == sorted(theirs)
        return "different" if is_reordered else "cannot_tell"

    def _ratios(self, answer: str, target: str) -> Comparison | None:
        clocks = [clock for text in (answer, target) if (clock := _CLOCK.fullmatch(text))]
        if len(clocks) == 2:  # 4:30 is not 2:15, and may be 16:30
            return unsure(
                self.compare(*(f"{clock[1].replace(':', '')} {clock[2]}".strip() for clock in clocks))
            )
        ours, theirs = split(answer, _COLON), split(target, _COLON)
        if len(ours) == len(theirs) == 1 or not all(map(is_formula, ours + theirs)):
            return None
        if len(ours) == len(theirs):
            if in_order(ours, theirs, self.compare) == "equal":
                return "equal"
            # 4:2 is 2:1 as a ratio, but not as a score.
            scaled = in_order(_over_last(ours), _over_last(theirs), self.compare)
            return "different" if scaled == "different" else "cannot_tell"
        if len(ours) + len(theirs) > 3:
            return "cannot_tell"
        comparison = self.compare(
            *(_over_last(terms)[0] if terms[1:] else terms[0] for terms in (ours, theirs))
        )
        return unsure(comparison) if clocks else comparison

    def _formulas(self, answer: str, target: str) -> Comparison | None:
        given, wanted = self._quantity(answer), read_quantity(target)
        if not given or not wanted:
            return None
        if re.fullmatch("[a-zA-Z]", answer) and re.fullmatch("[a-zA-Z]", target):
            return "equal" if answer.lower() == target.lower() else "different"
        if "∞" in (answer.lstrip("- "), target.lstrip("- ")):
            return "different"
        if self.terms.answer_type == "text" and (variables(given.amount) or variables(wanted.amount)):
            return None
        return compare_quantities(given, wanted, self.terms, self.algebra)


def _same_name(first: str, second: str) -> bool:
    """`y`, `f(x)` and `f` may name one function."""
    names = {first, second}
    stems = {name.partition("(")[0] for name in names}
    return len(names) == 1 or (
        any(name.endswith("(x)") for name in names)
        and bool(names & (stems | {"y"}))
        and len(stems - {"y"}) == 1
    )


def _over_last(terms: list[str]) -> list[str]:
    return [rf"\frac{{{term}}}{{{terms[-1]}}}" for term in terms[:-1]]
