"""Plain numbers, which are read and compared exactly, and the units that they come with."""

import re
from dataclasses import dataclass
from fractions import Fraction
from math import floor

from judge_service.graders.answer.comparison import Comparison, Terms, equal_if
from judge_service.graders.answer.words import SPACED, any_of, listed, pattern, table

SCALES: dict[str, int] = dict(table("scales"))
# These letters are a scale only after a currency, since 5M may be a concentration and 5k a product.
SHORT_SCALES: dict[str, int] = dict(table("short_scales"))
NUMBER_WORDS: dict[str, int] = dict(table("numbers")) | SCALES

_MIN_DIGITS = 3  # of a rounding that stands for a fraction or a root
_FLOAT_ERROR = Fraction(1, 10**15)  # a float prints 2/3 as 0.6666666666666666
_MAX_FLOAT_DIGITS = 10**17
_MAX_SHORT_DECIMAL = 10**12
_UNSIGNED = r"\d+(?:\.\d+)?"
NUMBER = re.compile(
    r"(?P<sign>[-+]?) ?(?:"
    r"(?:(?P<whole>\d+)(?: ?(?=\\frac\{\d+\}\{\d+\})| (?=\d+/\d)))?"
    rf"(?:\\frac ?\{{ ?(?P<top>-?{_UNSIGNED}) ?\}} ?\{{ ?(?P<bottom>-?{_UNSIGNED}) ?\}}"
    rf"|(?P<left>{_UNSIGNED}) ?/ ?(?P<right>{_UNSIGNED}))"
    r"|(?P<fixed>\d*\.\d*)\\(?:overline|bar|dot)\{(?P<repeating>\d+)\}"
    r"|(?P<digits>\d{1,3}(?:\s\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+)"
    r"(?:[eE](?P<e>[-+]?\d{1,4})(?!\d)| ?(?:\\times|\\cdot|[x*]) ?10\^\{(?P<power>[-+]?\d{1,4})\})?)"
)
_GROUPED = {
    ",": re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"),
    ".": re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?"),
}
_NUMBER_WORD = re.compile("|".join(sorted(NUMBER_WORDS, key=len, reverse=True)))
SPELLED = re.compile(rf"(?i){any_of(NUMBER_WORDS)}(?:(?:[ -]| and )?{any_of(NUMBER_WORDS)})*")
_SIZES: dict[str, dict[str, int | str]] = {
    "length": {"millimetre": 1, "centimetre": 10, "decimetre": 100, "metre": 1000, "kilometre": 10**6},
    "imperial length": {"inch": 1, "foot": 12, "yard": 36, "mile": 63360},
    "mass": {"milligram": 1, "gram": 1000, "kilogram": 10**6, "tonne": 10**9},
    "imperial mass": {"ounce": 1, "pound": 16},
    "volume": {"millilitre": 1, "litre": 1000},
    "time": {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800},
    "calendar": {"month": 1, "year": 12},
    "speed": {"kilometre_per_hour": 1, "metre_per_second": "3.6"},
    "angle": {"arcsecond": 1, "arcminute": 60, "degree": 3600},
    "money": {"cent": 1, "dollar": 100},
}
_FAMILIES = {name: family for family in _SIZES.values() for name in family}
# A symbol's case matters (mm, Mm); a word's does not.
_UNIT_NAMES: dict[str, str] = {
    spelling if len(spelling) <= 2 else spelling.lower(): name
    for name, spellings in table("units")
    for spelling in spellings
}
_POWER = re.compile(
    rf"(?:(?P<square>{pattern('squares')})|(?P<cube>{pattern('cubes')}))?\.? ?(.*?)(?:\^\{{([23])\}})?"
)


@dataclass(frozen=True)
class Number:
    """An exact value. If it was written in decimals, `step` is the place value of its last digit."""

    value: Fraction
    step: Fraction | None = None
    irrational: bool = False

    def __mul__(self, factor: Fraction) -> "Number":
        return Number(self.value * factor, self.step and self.step * factor, self.irrational)


def readings(number: re.Match[str], decimal_comma: bool) -> list[Number]:
    """What a match of `NUMBER` can mean: in Turkish, 1.250 is above a thousand or below two."""
    sign = -1 if number["sign"] == "-" else 1
    if number["digits"]:
        scale = Fraction(10) ** int(number["e"] or number["power"] or 0)
        spellings = _with_decimal_point("".join(number["digits"].split()), decimal_comma)
        return [Number(sign * Fraction(spelling) * scale, _step(spelling) * scale) for spelling in spellings]
    if repeating := number["repeating"]:
        tail = Fraction(int(repeating), 10 ** len(repeating) - 1) * _step(number["fixed"])
        return [Number(sign * (Fraction(number["fixed"] + "0") + tail))]
    if not (bottom := Fraction(number["bottom"] or number["right"])):
        return []
    return [Number(sign * (int(number["whole"] or 0) + Fraction(number["top"] or number["left"]) / bottom))]


def spelled(words: str) -> list[Number]:
    """The value of a match of `SPELLED`, such as "two hundred five" or 三万五千; none for "one two"."""
    parts: list[int] = []
    found = _NUMBER_WORD.findall(words.replace("İ", "i").lower())
    if len(found) > 2 and found[-2] in listed("clipping_scales") and found[-1] not in SCALES:
        found.append(next(word for word, size in SCALES.items() if size * 10 == SCALES[found[-2]]))  # 二百五
    for word in found:
        value = NUMBER_WORDS[word]
        if word in SCALES:
            smaller = [part for part in parts if part < value]
            parts = [*(part for part in parts if part >= value), (sum(smaller) or 1) * value]
        elif parts and parts[-1] % 10 ** len(str(value)):
            return []
        else:
            parts.append(value)
    return [Number(Fraction(sum(parts)), Fraction(1))] if parts else []


def compare_numbers(answer: Number, target: Number, terms: Terms) -> Comparison:
    return "equal" if answer.value == target.value else compare_unequal(answer, target, terms)


def compare_unequal(answer: Number, target: Number, terms: Terms) -> Comparison:
    """Numbers that are not exactly equal may still be within a tolerance, or one the other's rounding."""
    gap = abs(answer.value - target.value)
    if terms.tolerance and gap <= Fraction(str(terms.tolerance)) * abs(target.value):
        return "equal"
    if terms.decimals is not None:
        return equal_if(_rounded(answer.value, terms.decimals) == _rounded(target.value, terms.decimals))
    if answer.step and target.step:
        return _compare_decimals(answer, target, terms)
    written, exact = (answer, target) if answer.step else (target, answer)
    if not written.step or (exact.value.denominator == 1 and not exact.irrational):
        return "different"
    size = abs(written.value)
    if written.step == 1 and gap == Fraction(1, 2) and size < abs(exact.value):
        return "different"  # or 201/2 would earn both 100 and 101
    has_digits = size >= written.step * 10 ** (_MIN_DIGITS - 1)
    if has_digits and gap <= max(written.step / 2, size * _FLOAT_ERROR):
        return "equal"
    # 1/3 may be what the target 0.33 was rounded from, but 7/2 is not the count 4.
    may_be_rounded = written is target and written.step < 1 and not terms.tolerance
    return "cannot_tell" if may_be_rounded and _rounds_to(answer, target) else "different"


def _compare_decimals(answer: Number, target: Number, terms: Terms) -> Comparison:
    """Compare unequal decimals. Whether a rounding will do depends on the question, so a judge decides."""
    if _is_float_error(answer, target) or _is_float_error(target, answer):
        return "equal"
    if terms.tolerance:
        return "different"
    has_two_digits = answer.step and abs(answer.value) >= 10 * answer.step
    is_rounding = _rounds_to(answer, target) or (has_two_digits and _rounds_to(target, answer, padded=False))
    return "cannot_tell" if is_rounding else "different"


def _rounds_to(precise: Number, rounded: Number, padded: bool = True) -> bool:
    """With `padded`, final zeros may be only a format, as where a dataset writes 8.7 billion as $8.70."""
    step = rounded.step or Fraction(1)
    while padded and step < 1 and rounded.value % (step * 10) == 0:
        step *= 10
    return bool(rounded.value) and abs(precise.value - rounded.value) <= step / 2


def _is_float_error(printed: Number, meant: Number) -> bool:
    """Whether this is how a float prints a short decimal, as 0.30000000000000004 for 0.1 + 0.2."""
    size = abs(meant.value)
    if not printed.step or not meant.step or printed.step >= 1 or size >= meant.step * _MAX_SHORT_DECIMAL:
        return False
    return size < printed.step * _MAX_FLOAT_DIGITS and abs(printed.value - meant.value) <= size * _FLOAT_ERROR


def _with_decimal_point(digits: str, decimal_comma: bool) -> list[str]:
    spellings = []
    if _GROUPED[","].fullmatch(digits) or ("," not in digits and digits.count(".") <= 1):
        spellings.append(digits.replace(",", ""))
    has_comma_decimals = _GROUPED["."].fullmatch(digits) or re.fullmatch(r"\d+,\d+", digits)
    if has_comma_decimals and (decimal_comma or not spellings):
        spellings.append(digits.replace(".", "").replace(",", "."))
    return spellings


def _step(decimal: str) -> Fraction:
    return Fraction(1, 10 ** len(decimal.partition(".")[2]))


def _rounded(value: Fraction, decimals: int) -> int:
    """Halves round away from zero, as at school."""
    return floor(abs(value) * Fraction(10) ** decimals + Fraction(1, 2)) * (-1 if value < 0 else 1)


@dataclass(frozen=True)
class Unit:
    """A known unit, or the words that follow a number, such as "red apples"."""

    name: str
    power: int = 1
    known: bool = True

    def factor_to(self, other: "Unit") -> Fraction | None:
        """How many of `other` make one of this unit; None if that is not known."""
        if (
            self == other
            or "count" in (self.name, other.name)
            or self._describes(other)
            or other._describes(self)
        ):
            return Fraction(1)
        family = _FAMILIES.get(self.name, {})
        if other.name in family and self.power == other.power and self.known and other.known:
            return (Fraction(family[self.name]) / Fraction(family[other.name])) ** self.power
        return None

    def conversions(self) -> list[Fraction]:
        """The factors that convert this unit to each unit of the same dimension."""
        return [
            factor
            for name in _FAMILIES.get(self.name, {})
            if (factor := self.factor_to(Unit(name, self.power)))
        ]

    def _describes(self, other: "Unit") -> bool:
        """Whether this is the other unit with more words, as "red apples" is "apple". A rate is not."""
        ours, theirs = self._words(), other._words()
        return not self.known and other.power == 1 and ours >= theirs and not (ours - theirs) & {"/", "^"}

    def _words(self) -> set[str]:
        words = re.findall(rf"[{SPACED}]+|\S", self.name)
        return {
            _unit_name(word) or (word.lower().removesuffix("s") if len(word) > 2 else word) for word in words
        }


PERCENT, DEGREE, RADIAN = Unit("percent"), Unit("degree"), Unit("radian")


def known_unit(text: str) -> Unit | None:
    parts = _POWER.fullmatch(re.sub(r"(?<=°) | (?=[/^])|(?<=/) ", "", " ".join(text.split())))
    if parts and (name := _unit_name(parts[3])):
        return Unit(name, 2 if parts["square"] else 3 if parts["cube"] else int(parts[4] or 1))
    return None


def _unit_name(spelling: str) -> str | None:
    return _UNIT_NAMES.get(spelling if len(spelling) <= 2 else spelling.lower())
