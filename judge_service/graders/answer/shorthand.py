"""Expand what an answer abbreviates, such as `±(1, 2)` or `1, 2, ..., 6`, and read its free parameters.

An answer with a free parameter, such as `kπ for any integer k`, stands for a family of values.
"""

import re
from dataclasses import dataclass
from itertools import pairwise, permutations

from judge_service.graders.answer.brackets import cut, inside, inside_set, split
from judge_service.graders.answer.equations import EQUALS, INEQUALITY
from judge_service.graders.answer.notation import VARIABLE, rename, variables
from judge_service.graders.answer.words import any_of, has_words, is_formula, pattern, table

_MAX_RUN = 100
_MAX_PERMUTED = 4
_COMMA = re.compile(",")
_TUPLE = r"\([^(),]+(?:,[^(),]+)+\)"
_PERMUTED = re.compile(rf",?\s?\(?{pattern('permutations')}\)?\s?")
_TUPLES = re.compile(rf"(?:\([a-z, ]+\)\s?[=∈]\s?)?((?:{_TUPLE}(?:[,\s]|{pattern('and', 'or')})*)+)")
_UNORDERED = re.compile(r"\\\{[a-z](?:,\s?[a-z])+\\\}\s?=\s?\\\{([^=]+)\\\}")
_UNION = re.compile(r"∪_\{(\w\s?∈\s?Z)\s?\}\s?(.+)")
_SIGNED = re.compile(rf"±\s?({_TUPLE})")
_RUN = re.compile(
    r"(?<![^\s,{(=])((?:-?\d{1,9},\s?){2,})(?:\\dots|\.\.\.)\s?,?\s?(-?\d{1,9})(?=$|[,)]|\s?\\\})"
)
_POINT_NAME = re.compile(rf"(?:^|(?<=[,;\s]))[A-Z](?:_\{{\d\}}|')?\s?(?={_TUPLE}(?:$|[,;\s]))")
_PART_NAME = re.compile(r"(?:^|[,;]?\s)\(?(?:[a-f]|[1-6]|i{1,3}|iv)\)\s(?=\S)")
_SCALED = re.compile(r"([^(),=]+?)\s?(?:\\cdot\s?)?(\(.+,.+\))")
_AXES = re.compile(r"([-+]?)((?:\d+(?:\.\d+)?|\\frac\{\d+\}\{\d+\})?)([ijk])")
_BUILDER = re.compile(rf"(?:{VARIABLE}\s?(?:∈\s?R\s?)?[|:]\s?(?=.*∈\s?Z)(.+)|([^|:]+)[|:]\s?(\w\s?∈\s?Z))")
_SQUARE_BRACKETS = re.compile(r"(?<!sqrt)\[([^\[\],]+)\]")
# What a letter ranges over, as marks: Z whole, R real, C complex, + positive, 0 zero as well.
_MARKS: dict[str, str] = dict(table("domains"))
_SET = r"∈\s?([ZRNCQ](?:[\^_]\{?(?:[+*0]+|[>≥]\s?0)\}?)?)"
_WORDS = rf"(?:\s?(?i:{any_of(_MARKS)}))+"
_DOMAIN = rf"(?:{_SET}|{_WORDS})"
_LETTERS = rf"(?<![a-zA-Z])[a-zA-Z](?:(?:,\s?|\s{pattern('and')}\s)[a-zA-Z])*(?![a-zA-Z])"
# A closing remark that only says what letters stand for: "for some integer k", "(k ∈ Z)".
_DECLARATION = re.compile(
    rf"(?:[,;]?\s?\(?\s?(?:{pattern('conditions')}|\\forall)\s?{_DOMAIN}?\s?(?P<after>{_LETTERS})\s?{_DOMAIN}?"
    rf"|(?:[,;]?\s{pattern('and')}|[,;]\s?\(?|\(|\s)\s?(?P<before>{_LETTERS})\s?{_DOMAIN}"
    rf"|(?:,|,?\s?\(|,?\s(?:{pattern('conditions')}|\\forall))\s?"
    r"(?P<index>n(?=\s?≥)|(?<=ll )[a-z])\s?[>≥]\s?\d)\s?\)?$"
)
_ANGLE = re.compile(r"\\pi|°")
_MAX_REMARK = 80


def written_out(text: str, like: str) -> str:
    """Some forms are ambiguous, and are read so only if the other side, `like`, has the same shape."""
    if not re.search(r"[(\[{,jk]", text):
        return text
    text = _RUN.sub(_whole_run, _SIGNED.sub(_both_tuples, _without_part_names(text)), count=2)
    text = _permuted(_without_builder(text))
    if (pair := _UNORDERED.fullmatch(text)) and like.startswith("("):
        text = _in_every_order([split(pair[1], _COMMA)]) or text
    if union := _UNION.fullmatch(text):
        text = f"{union[2]}, {union[1]}"
    if r"\lfloor" in like and r"\lfloor" not in text:
        text = _SQUARE_BRACKETS.sub(r"\\lfloor \1\\rfloor ", text)
    if like.startswith("(") and "," in like:
        text = _along_axes(_multiplied_out(_POINT_NAME.sub("", text)), like)
    return text


def _elements(text: str) -> list[str]:
    return split(inside(text, "(", ")") or "", _COMMA)


def _tuple(elements: list[str] | tuple[str, ...]) -> str:
    return f"({', '.join(elements)})"


def _both_tuples(signed: re.Match[str]) -> str:
    negated = [f"-{element}" if element.isdigit() else f"-({element})" for element in _elements(signed[1])]
    return f"{signed[1]}, {_tuple(negated)}"


def _whole_run(run: re.Match[str]) -> str:
    first, last = [int(part) for part in run[1].split(",")[:-1]], int(run[2])
    step, *others = {after - before for before, after in pairwise(first)}
    # 1, 2, ..., 64 may double, and so may 2, 4, ..., 64.
    may_double = (
        len(first) == 2 and first[1] == 2 * first[0] and last > 4 * first[0] and last.bit_count() == 1
    )
    if (
        others
        or not step
        or may_double
        or (last - first[0]) % step
        or not 0 < (last - first[0]) / step < _MAX_RUN
    ):
        return run[0]
    return ", ".join(map(str, range(first[0], last + step, step)))


def _permuted(text: str) -> str:
    rest, count = _PERMUTED.subn("", text)
    if count != 1 or not (listed := _TUPLES.fullmatch(rest.strip())):
        return text
    return _in_every_order([_elements(written) for written in re.findall(_TUPLE, listed[1])]) or text


def _in_every_order(tuples: list[list[str]]) -> str | None:
    if len(tuples) > _MAX_PERMUTED or any(len(elements) > _MAX_PERMUTED for elements in tuples):
        return None
    return ", ".join(dict.fromkeys(_tuple(order) for elements in tuples for order in permutations(elements)))


def _without_part_names(text: str) -> str:
    """`(a) 3, (b) 7` answers two questions, so its order matters."""
    before, *parts = _PART_NAME.split(text)
    return _tuple(parts) if len(parts) > 1 and not before else text


def _without_builder(text: str) -> str:
    r"""`\{x | x = k\pi, k ∈ Z\}` and `\{k\pi | k ∈ Z\}` are one family."""
    builder = _BUILDER.fullmatch(inside_set(text) or "")
    return builder[1] or f"{builder[2].strip()}, {builder[3]}" if builder else text


def _multiplied_out(text: str) -> str:
    """A number before a vector or a matrix."""
    scaled = _SCALED.fullmatch(text)
    if not scaled or not is_formula(scaled[1]) or variables(scaled[1]) or re.search("[-+]", scaled[1][1:]):
        return text

    def times(value: str) -> str:
        elements = _elements(value)
        return (
            _tuple([times(element) for element in elements])
            if elements[1:]
            else rf"{scaled[1]}\cdot({value})"
        )

    return times(scaled[2]) if _elements(scaled[2])[1:] else text


def _along_axes(text: str, like: str) -> str:
    """`2i - 3j + k` as (2, -3, 1)."""
    terms, axes = "".join(text.split()), "ijk"[: len(_elements(like))]
    found = _AXES.findall(terms)
    sizes = {axis: sign + (size or "1") for sign, size, axis in found}
    if _AXES.sub("", terms) or not 1 < len(found) == len(sizes) or not sizes.keys() <= set(axes):
        return text
    return _tuple([sizes.get(axis, "0") for axis in axes])


@dataclass(frozen=True)
class Family:
    """An answer without its closing remarks, and what they say that each letter ranges over."""

    text: str
    ranges: dict[str, frozenset[str]]

    @property
    def letters(self) -> list[str]:
        """The letters right of the first `=` that are not also left of it, as they first occur."""
        sides = cut(self.text, EQUALS)[0]
        free = variables(self.text) - (variables(sides[0]) if sides[1:] else set())
        return sorted(free, key=re.sub(r"\\[a-zA-Z]+", " ", self.text).find)

    @property
    def parameters(self) -> set[str]:
        return self.ranges.keys() & self.letters if self.ranges else set()

    @property
    def has_other_forms(self) -> bool:
        """2k + 1 and 2k - 1 are both the odd numbers, and a constant of integration absorbs any other."""
        return bool(self.parameters) or bool(re.search(r"x.*\+\s?C$", self.text))

    def named_like(self, target: "Family") -> "Family":
        r"""A parameter may have any name: `n\pi` is `k\pi`, and `x + c` is `x + C`."""
        if has_words(self.text) or has_words(target.text):
            return self
        ours = [letter for letter in self.letters if letter not in variables(target.text)]
        theirs = [letter for letter in target.letters if letter not in variables(self.text)]
        if not ours or len(ours) != len(theirs):
            return self
        names, both = dict(zip(ours, theirs, strict=True)), {*ours, *theirs}
        is_period = len(ours) == 1 and both <= set("kmn") and self._is_angle(target)
        are_declared = all(old in self.ranges or new in target.ranges for old, new in names.items())
        if not (is_period or are_declared or both == set("cC")):
            return self
        return Family(
            rename(self.text, names), {names.get(old, old): marks for old, marks in self.ranges.items()}
        )

    def shifts(self, target: "Family") -> list[str]:
        """Ways to write this family. Angles that repeat for every integer may start at any of them."""
        ranges = {letter: family.ranges[letter] for family in (self, target) for letter in family.parameters}
        whole = [letter for letter, marks in ranges.items() if marks == {"Z"}]
        if len(whole) != 1 or not self._is_angle(target):
            return [self.text]
        return [self.text, *(rename(self.text, {whole[0]: f"({whole[0]}{step})"}) for step in ("+1", "-1"))]

    def ranges_differ(self, target: "Family") -> bool:
        pairs = (
            (self.ranges[letter], target.ranges[letter]) for letter in self.parameters & target.parameters
        )
        return any(ours and theirs and ours != theirs for ours, theirs in pairs)

    def _is_angle(self, target: "Family") -> bool:
        return bool(_ANGLE.search(self.text) and _ANGLE.search(target.text))


def read_family(text: str) -> Family:
    ranges: dict[str, frozenset[str]] = {}
    while remark := _DECLARATION.search(text, max(1, len(text) - _MAX_REMARK)):
        rest, named = text[: remark.start()].strip(), remark["after"] or remark["before"] or remark["index"]
        letters = set(re.findall(r"\b[a-zA-Z]\b", named))
        # "x > 0, x ∈ Z" narrows the answer, and a letter that is used nowhere declares nothing.
        narrows = INEQUALITY.search(rest) and not re.search(r"\\pi|R", text)
        if narrows or not letters <= variables(re.sub(r"_\{(\w)\}", r" \1", rest)):
            break
        text, ranges = rest, ranges | dict.fromkeys(letters, _marks(remark[0]))
    return Family(text, ranges)


def _marks(remark: str) -> frozenset[str]:
    remark = re.sub(r"_\{([>≥])\s?0", lambda sign: "_{+0" if sign[1] == "≥" else "_{+", remark)
    if least := re.search(r"[>≥]\d", remark.replace(" ", "")):
        return frozenset({"≥1": "Z+", "≥0": "Z+0", ">0": "R+"}.get(least[0], least[0]))
    if named := re.search(_SET, remark):
        return frozenset(named[1].replace("N", "Z+").replace("*", "+")) - set("^_{}")
    return frozenset("".join(_MARKS[word] for word in re.findall(any_of(_MARKS), remark.lower())))
