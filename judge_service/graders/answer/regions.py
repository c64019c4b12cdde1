"""Read and compare sets of real numbers, written as intervals, inequalities, unions or differences."""

import re
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from judge_service.graders.answer.brackets import cut, inside, inside_set, split
from judge_service.graders.answer.comparison import (
    Algebra,
    Comparer,
    Comparison,
    equal_if,
    in_any_order,
    worst,
)
from judge_service.graders.answer.equations import ascending
from judge_service.graders.answer.lists import both_signs, read_parts
from judge_service.graders.answer.notation import VARIABLE, variables, without_spaces
from judge_service.graders.answer.quantities import read_quantity
from judge_service.graders.answer.words import has_words, pattern

_COMMA = re.compile("[,;]")
_JOIN = re.compile(rf"[∪,;]|{pattern('or', 'and')}")
_OR = re.compile(pattern("or"))
_AND = re.compile(pattern("and"))
_MINUS = re.compile(r"∖|(?<=[)\]}R])\s?[-\\]\s?(?=\\\{|[(\[])")
_MEMBER = re.compile(rf"({VARIABLE})\s?∈\s?(.+)")
_BUILDER = re.compile(rf"({VARIABLE})\s?(?:∈\s?R\s?)?[|:]\s?(.+)")
_POINT = re.compile(rf"({VARIABLE})\s?=\s?(.+)")
_POSITIVE_REALS = re.compile(r"R[\^_]\{?\+\}?")
_SIZE = re.compile(rf"\|\s?({VARIABLE})\s?\|")
_REALS = re.compile(rf"R|{pattern('all_reals')}")
# What tells a region from a pair or a list.
_EVIDENT = re.compile(r"[<>≤≥≠∪∖∞]|(?<!sqrt)\[|^(?:\w\s?∈\s?)?R$")
# Several pairs in a row are points or lists as often as intervals.
_PAIRS = re.compile(r"[^<>≤≥≠∪∖∞]*[)\]],\s?[(\[][^<>≤≥≠∪∖∞]*")


@dataclass(frozen=True)
class Interval:
    low: str
    high: str
    has_low: bool = False
    has_high: bool = False


_EVERYTHING = Interval("-∞", "∞")


@dataclass(frozen=True)
class Region:
    """The numbers in `parts` but not in `holes`. `names` has the variable, where one is named."""

    parts: tuple[Interval, ...] = ()
    holes: tuple[Interval, ...] = ()
    names: frozenset[str] = frozenset()


def read_region(text: str) -> Region | None:
    pieces, joins = cut(text, _JOIN)
    regions = [region for piece in pieces if piece and (region := _piece(piece))]
    names = frozenset(name for region in regions for name in region.names)
    if not regions or len(regions) != sum(map(bool, pieces)) or len(names) > 1:
        return None
    holed = [region for region in regions if region.holes]
    if len(regions) > 1 and any(region.parts for region in holed):
        return None
    parts = tuple(part for region in regions for part in region.parts) or (_EVERYTHING,)
    if len(parts) == 2 and names and any(map(_AND.fullmatch, joins)):
        parts = _overlap(*parts)
    if holed and len(regions) > 1 and any(map(_OR.fullmatch, joins)) and len(holed) < len(regions):
        return None  # "x > 0 or x ≠ 1" takes nothing away
    return Region(parts, tuple(hole for region in holed for hole in region.holes), names)


def _piece(text: str) -> Region | None:
    if member := _MEMBER.fullmatch(text):
        region = _piece(member[2])
        return region and Region(region.parts, region.holes, frozenset([member[1]]))
    if len(sets := split(text, _MINUS)) == 2:
        whole, removed = map(read_region, sets)
        if whole and removed and not removed.holes:
            return Region(whole.parts, whole.holes + removed.parts)
    if _REALS.fullmatch(text):
        return Region((_EVERYTHING,))
    if _POSITIVE_REALS.fullmatch(text):
        return Region((Interval("0", "∞"),))
    if body := inside_set(text):
        if builder := _BUILDER.fullmatch(body):
            region = read_region(builder[2])
            return region and Region(region.parts, region.holes)
        return Region(_points(body))
    if len(ends := split(inside(text, "([", ")]") or "", _COMMA)) == 2:
        return Region((_interval(ends[0], ends[1], text[0] == "[", text[-1] == "]"),))
    if point := _POINT.fullmatch(text):
        return Region(_points(point[2]), names=frozenset([point[1]]))
    return _by_size(text) or _inequality(text)


def _by_size(text: str) -> Region | None:
    """`|x| < 2`, or `|x| ≥ 1`: a region of sizes, and its mirror image."""
    size = _SIZE.search(text)
    region = size and _inequality(text.replace(size[0], size[1], 1))
    if not region or not region.parts:
        return None
    (interval,) = region.parts
    mirror = Interval(_negated(interval.high), _negated(interval.low), interval.has_high, interval.has_low)
    parts = (
        (Interval(mirror.low, interval.high, interval.has_high, interval.has_high),)
        if interval.low == "-∞"
        else (mirror, interval)
    )
    return Region(parts, names=region.names)


def _negated(end: str) -> str:
    return f"-({end})" if re.search("[-+]", end) else f"-{end}"


def _inequality(text: str) -> Region | None:
    sides, signs = ascending(text)
    index = _subject(sides)
    if index is None or not all(sides) or sum(sides[index] in variables(side) for side in sides) > 1:
        return None
    names = frozenset([without_spaces(sides[index])])
    if signs == ["≠"]:
        return Region(holes=_points(sides[1 - index]), names=names)
    if not set(signs) <= set("<≤"):
        return None
    sides, signs = ["-∞", *sides, "∞"], ["<", *signs, "<"]
    interval = _interval(sides[index], sides[index + 2], signs[index] == "≤", signs[index + 1] == "≤")
    return Region((interval,), names=names)


def _subject(sides: list[str]) -> int | None:
    """The side that an inequality is about: a letter, or between two numbers also `f(x)` or `a + b`."""
    named = [index for index, side in enumerate(sides) if re.fullmatch(VARIABLE, side)]
    if len(sides) == 3:
        is_compound = re.fullmatch(r"[a-z]\([a-z]\)", sides[1]) or len(variables(sides[1])) > 1
        return 1 if 1 in named or (is_compound and not variables(f"{sides[0]} {sides[2]}")) else None
    named = [index for index in named if sides[index] != "e"] or named  # e is a number, or an eccentricity
    return named[0] if len(sides) == 2 and len(named) == 1 else None


def _interval(low: str, high: str, has_low: bool, has_high: bool) -> Interval:
    low = "-∞" if low.replace(" ", "") == "-∞" else low
    return Interval(low, high, has_low and low != "-∞", has_high and high != "∞")


def _points(text: str) -> tuple[Interval, ...]:
    values = (value for item in split(text, _COMMA) for value in both_signs(item))
    return tuple(Interval(value, value, True, True) for value in values)


def _overlap(first: Interval, second: Interval) -> tuple[Interval, ...]:
    """`x > 1 and x < 5` is one interval."""
    above, below = (first, second) if first.high == "∞" else (second, first)
    if above.high == "∞" and below.low == "-∞":
        return (Interval(above.low, below.high, above.has_low, below.has_high),)
    return first, second


def as_regions(answer: str, target: str, compare: Comparer) -> Comparison | None:
    if not (_EVIDENT.search(answer) or _EVIDENT.search(target) or compare.terms.answer_type == "interval"):
        return None
    if _PAIRS.fullmatch(answer) and _PAIRS.fullmatch(target):
        return None
    given, wanted = read_region(answer), read_region(target)
    if given and wanted:
        return _compare_regions(given, wanted, compare)
    is_range = wanted and len(wanted.parts) == 1 and not read_parts(answer, thousands=False).is_tuple
    return "cannot_tell" if is_range and not has_words(answer) else None


def _compare_regions(answer: Region, target: Region, compare: Comparer) -> Comparison:
    def compare_intervals(ours: Interval, theirs: Interval) -> Comparison:
        if (ours.has_low, ours.has_high) != (theirs.has_low, theirs.has_high):
            return "different"
        return worst(map(compare, (ours.low, ours.high), (theirs.low, theirs.high)))

    pairs = ((answer.parts, target.parts), (answer.holes, target.holes))
    comparison = worst(in_any_order(ours, theirs, compare_intervals) for ours, theirs in pairs)
    intervals = (*answer.parts, *answer.holes, *target.parts, *target.holes)
    if comparison == "different" and len(intervals) > 2:  # the same set may be cut up in another way
        ends = {end for interval in intervals for end in (interval.low, interval.high)} - {"∞", "-∞"}
        values = {end: value for end in ends if (value := _evaluate(end, compare.algebra)) is not None}
        comparison = _by_membership(answer, target, values) if len(values) == len(ends) else "cannot_tell"
    return "cannot_tell" if comparison == "equal" and len(answer.names | target.names) > 1 else comparison


def _by_membership(answer: Region, target: Region, values: dict[str, Fraction]) -> Comparison:
    """Try every end, and a number between each two."""
    far = max(map(abs, values.values()), default=Fraction(0)) + 1
    values = values | {"∞": far, "-∞": -far}
    ends = sorted(set(values.values()))
    if any(values[part.low] > values[part.high] for part in (*answer.parts, *target.parts)):
        return "cannot_tell"  # pairs, and no intervals

    def holds(intervals: tuple[Interval, ...], number: Fraction) -> bool:
        return any(
            values[interval.low] < number < values[interval.high]
            or (interval.has_low and number == values[interval.low])
            or (interval.has_high and number == values[interval.high])
            for interval in intervals
        )

    trials = ends[1:-1] + [(low + high) / 2 for low, high in pairwise(ends)]
    ours, theirs = ([holds(r.parts, x) and not holds(r.holes, x) for x in trials] for r in (answer, target))
    return equal_if(ours == theirs)


def _evaluate(formula: str, algebra: Algebra) -> Fraction | None:
    quantity = read_quantity(formula)
    if not quantity or quantity.unit or quantity.scale != 1:
        return None
    if quantity.numbers:
        return quantity.numbers[0].value
    value = algebra.evaluate(quantity.amount)
    return value[0] if value else None
