"""Sets of real numbers, written as intervals, inequalities, unions or differences."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from judge_service.extract.answer.brackets import cut, inside, inside_set, split
from judge_service.extract.answer.comparison import Comparison, decided, in_any_order, worst
from judge_service.extract.answer.equations import VARIABLE, ascending, variables
from judge_service.extract.answer.lists import both_signs
from judge_service.extract.answer.words import pattern

# What tells a region from a pair or a list.
EVIDENT = re.compile(r"[<>≤≥≠∪∖∞]|(?<!sqrt)\[|^(?:\w\s?∈\s?)?R$")

_COMMA = re.compile("[,;]")
_JOIN = re.compile(rf"[∪,;]|{pattern('or', 'and')}")
_AND = re.compile(pattern("and"))
_MINUS = re.compile(r"∖|(?<=[)\]}R])\s?[-\\]\s?(?=\\\{|[(\[])")
_MEMBER = re.compile(rf"({VARIABLE})\s?∈\s?(.+)")
_BUILDER = re.compile(rf"({VARIABLE})\s?(?:∈\s?R\s?)?[|:]\s?(.+)")
_POINT = re.compile(rf"({VARIABLE})\s?=\s?(.+)")
_REALS = re.compile(rf"R|{pattern('all_reals')}")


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
    if len(parts) == 2 and any(map(_AND.fullmatch, joins)):
        parts = _overlap(*parts)
    return Region(parts, tuple(hole for region in holed for hole in region.holes), names)


def compare_regions(
    answer: Region,
    target: Region,
    compare: Callable[[str, str], Comparison],
    evaluate: Callable[[str], Fraction | None],
) -> Comparison:
    def compare_intervals(ours: Interval, theirs: Interval) -> Comparison:
        if (ours.has_low, ours.has_high) != (theirs.has_low, theirs.has_high):
            return "different"
        return worst(map(compare, (ours.low, ours.high), (theirs.low, theirs.high)))

    pairs = ((answer.parts, target.parts), (answer.holes, target.holes))
    comparison = worst(in_any_order(ours, theirs, compare_intervals) for ours, theirs in pairs)
    intervals = (*answer.parts, *answer.holes, *target.parts, *target.holes)
    if comparison == "different" and len(intervals) > 2:  # the same set may be cut up in another way
        ends = {end for each in intervals for end in (each.low, each.high)} - {"∞", "-∞"}
        values = {end: value for end in ends if (value := evaluate(end)) is not None}
        comparison = _by_membership(answer, target, values) if len(values) == len(ends) else "cannot_tell"
    return "cannot_tell" if comparison == "equal" and len(answer.names | target.names) > 1 else comparison


def _by_membership(answer: Region, target: Region, values: dict[str, Fraction]) -> Comparison:
    """Try every end, and a number between each two."""
    far = max(map(abs, values.values()), default=Fraction(0)) + 1
    values = values | {"∞": far, "-∞": -far}
    ends = sorted(set(values.values()))
    if any(values[each.low] > values[each.high] for each in (*answer.parts, *target.parts)):
        return "cannot_tell"  # pairs, and no intervals

    def holds(intervals: tuple[Interval, ...], number: Fraction) -> bool:
        return any(
            values[each.low] < number < values[each.high]
            or (each.has_low and number == values[each.low])
            or (each.has_high and number == values[each.high])
            for each in intervals
        )

    trials = ends[1:-1] + [(low + high) / 2 for low, high in pairwise(ends)]
    ours, theirs = ([holds(r.parts, x) and not holds(r.holes, x) for x in trials] for r in (answer, target))
    return decided(ours == theirs)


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
    if body := inside_set(text):
        if builder := _BUILDER.fullmatch(body):
            region = read_region(builder[2])
            return region and Region(region.parts, region.holes)
        return Region(_points(body))
    if len(ends := split(inside(text, "([", ")]") or "", _COMMA)) == 2:
        return Region((_interval(ends[0], ends[1], text[0] == "[", text[-1] == "]"),))
    if point := _POINT.fullmatch(text):
        return Region(_points(point[2]), names=frozenset([point[1]]))
    return _inequality(text)


def _inequality(text: str) -> Region | None:
    sides, signs = ascending(text)
    named = [place for place, side in enumerate(sides) if re.fullmatch(VARIABLE, side) and side != "e"]
    place = 1 if len(sides) == 3 and 1 in named else named[0] if len(sides) == 2 and len(named) == 1 else None
    if place is None or not all(sides) or sum(sides[place] in variables(side) for side in sides) > 1:
        return None
    names = frozenset([sides[place]])
    if signs == ["≠"]:
        return Region(holes=_points(sides[1 - place]), names=names)
    if not set(signs) <= set("<≤"):
        return None
    sides, signs = ["-∞", *sides, "∞"], ["<", *signs, "<"]
    interval = _interval(sides[place], sides[place + 2], signs[place] == "≤", signs[place + 1] == "≤")
    return Region((interval,), names=names)


def _interval(low: str, high: str, has_low: bool, has_high: bool) -> Interval:
    low = "-∞" if low.replace(" ", "") == "-∞" else low
    return Interval(low, high, has_low and low != "-∞", has_high and high != "∞")


def _points(text: str) -> tuple[Interval, ...]:
    values = (value for each in split(text, _COMMA) for value in both_signs(each))
    return tuple(Interval(value, value, True, True) for value in values)


def _overlap(first: Interval, second: Interval) -> tuple[Interval, ...]:
    """`x > 1 and x < 5` is one interval."""
    above, below = (first, second) if first.high == "∞" else (second, first)
    if above.high == "∞" and below.low == "-∞":
        return (Interval(above.low, below.high, above.has_low, below.has_high),)
    return first, second
