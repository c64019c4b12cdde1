"""Read and compare answers of several parts: lists, sets and tuples."""

import re
from dataclasses import dataclass

from judge_service.graders.answer.brackets import cut, inside, inside_set, split
from judge_service.graders.answer.comparison import (
    Comparer,
    Comparison,
    equal_or_unknown,
    in_any_order,
    in_order,
    worst,
)
from judge_service.graders.answer.equations import INEQUALITY, read_statement
from judge_service.graders.answer.notation import VARIABLE, variables
from judge_service.graders.answer.quantities import read_quantity
from judge_service.graders.answer.question import asks_for_order
from judge_service.graders.answer.words import compare_words, has_words, is_known_word, pattern

_MAX_SIGNS = 3
_OR = re.compile(rf";|{pattern('or')}")
_OR_WORD = re.compile(pattern("or"))
_JOIN = re.compile(rf"[,;]|{pattern('or', 'and')}")
_THOUSANDS = re.compile(r"(?<![\d.(\[])(?<!\d,)[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)")
_MEMBER = re.compile(rf"^(?:{VARIABLE}|\([a-z, ]+\))\s?[∈=]\s?(?=\\?\{{)")
_SHARED = re.compile(rf"((?:(?:\\angle\s?)?{VARIABLE}\s?=\s?){{2,}})([^=]+)")


@dataclass(frozen=True)
class Parts:
    """An answer's parts. Most answers have one."""

    items: list[str]
    is_tuple: bool = False  # in brackets, so its order matters
    is_unordered: bool = False  # a set, or joined by words

    @property
    def names(self) -> list[str]:
        """The unknowns of `x = 1, y = 2`; empty unless each part has one of its own."""
        names = [read_statement(item).left or "" for item in self.items]
        return names if all(names) and len(set(names)) == len(names) > 1 else []

    @property
    def are_roots(self) -> bool:
        """`x_1 = 2, x_2 = 3` numbers its roots in no fixed order."""
        return len({name.partition("_")[0] for name in self.names}) == 1

    @property
    def in_name_order(self) -> list[str]:
        """`y = 2, x = 1` as (1, 2). Names that are no run of the alphabet stay as written."""
        names = self.names
        is_run = bool(names) and "".join(sorted(names)) in "abcdef|mn|pqr|xyz"
        return [item for _, item in sorted(zip(names, self.items, strict=True))] if is_run else self.items


def read_parts(text: str, thousands: bool) -> Parts:
    """With `thousands`, the comma of 1,000 separates nothing."""
    if thousands:
        text = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), text)
    if members := inside_set(_MEMBER.sub("", text)):
        return Parts(_expanded(split(members, _JOIN)), is_unordered=True)
    if len(signed := both_signs(text)) > 1 and len(split(text, _JOIN)) == 1:
        return Parts(signed, is_unordered=True)
    if len(elements := split(inside(text, "(", ")") or inside(text, "[", "]") or "", _JOIN)) > 1:
        return Parts(elements, is_tuple=True)
    groups = split(text, _OR)
    if len(groups) > 1 and all(Parts(_expanded(split(group, _JOIN))).names for group in groups):
        return Parts(groups, is_unordered=True)  # x = 1, y = 2 or x = 2, y = 1
    items, joins = cut(text, _JOIN)
    items = _expanded([item for item in items if item])
    names = {read_statement(item).left for item in items}
    has_one_name = len(names) == 1 and None not in names  # x = 1, x = 2
    return Parts(items, is_unordered=has_one_name or bool(set(joins) - set(",;、")))


def both_signs(text: str) -> list[str]:
    """`1 ± x` as `1 + x` and `1 - x`. Several ± are independent, unless there is a ∓."""
    if "∓" in text:
        return [text.translate(str.maketrans("±∓", signs)) for signs in ("+-", "-+")]
    if not 0 < text.count("±") <= _MAX_SIGNS:
        return [text]
    return [variant for sign in "+-" for variant in both_signs(text.replace("±", sign, 1))]


def _expanded(items: list[str]) -> list[str]:
    return [named for item in items for signed in both_signs(item) for named in _each_named(signed)]


def _each_named(text: str) -> list[str]:
    """`x = y = 1` as `x = 1` and `y = 1`."""
    shared = _SHARED.fullmatch(text)
    return [f"{name.strip()}={shared[2]}" for name in shared[1].split("=")[:-1]] if shared else [text]


def as_lists(answer: str, target: str, compare: Comparer) -> Comparison | None:
    given, wanted = _read_alike(answer, target)
    if not given.items or not wanted.items:
        return None
    if len(given.items) == len(wanted.items) == 1:
        inner = given.items[0], wanted.items[0]
        return None if inner == (answer, target) else compare(*inner)
    # One side may be a single thing that holds the other's parts: `(x, y) = (1, 2)` or `{(1, 2)}`.
    held = _held(answer, given), _held(target, wanted)
    if held != (answer, target):
        return compare(*held)
    comparison = _compare_parts(given, wanted, compare)
    is_shuffled = comparison == "equal" and len(given.items) == len(wanted.items) and not given.names
    if is_shuffled and not wanted.names and _has_order(target, compare):
        return in_order(given.items, wanted.items, compare)
    if comparison != "equal" and any(map(_is_prose, given.items + wanted.items)):
        return compare_words(answer, target)
    shorter, longer = sorted((given.items, wanted.items), key=len)
    signs_may_agree = any(re.search(r"±[^()]*±[^()]*\)", text) for text in (answer, target))  # (±1, ±2)
    has_condition = any(map(INEQUALITY.search, longer)) and not all(map(INEQUALITY.search, longer))
    if len(shorter) < len(longer) and (
        signs_may_agree or has_condition or any(map(_may_be_several, shorter))
    ):
        return equal_or_unknown(comparison)
    return comparison


def _has_order(target: str, compare: Comparer) -> bool:
    """A bare list, such as of roots, has no order unless the question asks for one. A set never has."""
    is_set = inside_set(target) or "±" in target or len(split(target, _OR_WORD)) > 1
    return compare.terms.is_vector or (not is_set and asks_for_order(compare.terms.question))


def _read_alike(answer: str, target: str) -> tuple[Parts, Parts]:
    """The comma of 100,200 groups thousands, unless the other side shows that it separates."""
    for thousands in ((True, True), (False, True), (True, False), (False, False)):
        given, wanted = map(read_parts, (answer, target), thousands)
        if len(given.items) == len(wanted.items):
            return given, wanted
    return read_parts(answer, thousands=True), read_parts(target, thousands=True)


def _held(text: str, parts: Parts) -> str:
    return read_statement(parts.items[0]).value if len(parts.items) == 1 else text


def _compare_parts(given: Parts, wanted: Parts, compare: Comparer) -> Comparison:
    if len(wanted.items) == 1 and not given.is_tuple:
        # "1/2 or 0.5" says one thing twice; "3 or 4" hedges; "2 kg and 3 boxes" may be one amount.
        comparison = worst(compare(item, wanted.items[0]) for item in given.items)
        units = {quantity.unit for item in given.items if (quantity := read_quantity(item))} - {None}
        return equal_or_unknown(comparison) if len(units) > 1 else comparison
    is_said_twice = len(given.items) == 1 and wanted.is_unordered and len(set(wanted.items)) > 1
    if is_said_twice and worst(compare(given.items[0], item) for item in wanted.items) == "equal":
        return "equal"
    if given.names and wanted.names and not (given.are_roots and wanted.are_roots):
        if sorted(given.names) == sorted(wanted.names):
            by_name = dict(zip(given.names, given.items, strict=True))
            return in_order([by_name[name] for name in wanted.names], wanted.items, compare)
        return in_any_order(given.items, wanted.items, compare)
    if given.is_tuple or wanted.is_tuple or (wanted.names and not wanted.are_roots):
        comparison = in_order(given.in_name_order, wanted.in_name_order, compare)
        is_set = any(parts.is_unordered and not parts.names for parts in (given, wanted))
        return "cannot_tell" if comparison == "equal" and is_set else comparison
    ours, theirs = (
        [read_statement(item).value for item in parts.items] if parts.are_roots else parts.items
        for parts in (given, wanted)
    )
    comparison = in_any_order(ours, theirs, compare)
    if comparison == "equal" and not wanted.is_unordered and _order_may_matter(theirs, compare):
        return equal_or_unknown(in_order(ours, theirs, compare))
    return comparison


def _order_may_matter(items: list[str], compare: Comparer) -> bool:
    """Names may be a ranking, and a condition belongs to the formula before it."""
    are_names = not any(map(read_quantity, items)) and all(map(has_words, items))
    conditions = sum(bool(INEQUALITY.search(item)) and item[0] != "(" for item in items)
    return compare.terms.answer_type == "text" or are_names or 1 < conditions < len(items)


def _is_prose(text: str) -> bool:
    value = read_statement(text).value
    is_math = read_quantity(value) or (not has_words(value) and re.search(r"[\d<>≤≥≠]", value))
    return not (is_math or is_known_word(value))


def _may_be_several(text: str) -> bool:
    """A formula, a condition or a row of dots may stand for many values."""
    value = read_statement(text).value
    return bool(variables(value) and not has_words(value)) or r"\dots" in value
