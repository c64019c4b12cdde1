"""Read and compare amounts with their units: `$1,200`, `共 12 种`, `4\\sqrt{29} feet`."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction

from judge_service.graders.answer.comparison import (
    Algebra,
    Comparer,
    Comparison,
    Terms,
    best,
    equal_or_unknown,
)
from judge_service.graders.answer.notation import variables, without_spaces
from judge_service.graders.answer.numbers import (
    DEGREE,
    NUMBER,
    NUMBER_WORDS,
    PERCENT,
    RADIAN,
    SCALES,
    SHORT_SCALES,
    SPELLED,
    Number,
    Unit,
    compare_numbers,
    compare_unequal,
    known_unit,
    readings,
    spelled,
)
from judge_service.graders.answer.question import asked_scale, asks_for_signed_change
from judge_service.graders.answer.words import TEXT, any_of, has_words, is_formula, listed, pattern, table

_MAX_UNIT_LENGTH = 60
_MIN_FULL_AMOUNT = Fraction(10**6)  # A smaller target is taken to be in the scale that was asked for.
_LEAD_IN = re.compile(rf"(?:(?:(?P<about>{pattern('about')}|[≈~])|{pattern('lead_ins')}|=)[:\s]*)*")
_UNIT_FIRST = re.compile(r"(-?)(?:US(?=\$))?([$€£¥₺%]|[^\W\d]{2,5}\.?(?!(?<=\.)\d))\s?(?=-?\.?\d|\\frac)")
_SCALE = re.compile(rf"\s?(?i:({any_of(SCALES)})s?)")
_SHORT_SCALE = re.compile(rf"\s?({any_of(SHORT_SCALES)})")
# "1,577 (in millions)" and "1,577 USD millions" name their scale after other words.
_PLURAL_SCALE = any_of(word + "s" for word in SCALES)
_LATE_SCALE = re.compile(
    rf"\s\(?(?:{pattern('before_scale')}\s)?(?:([A-Z]{{3}})\s)?(?i:({_PLURAL_SCALE}))\)?"
)
_IN_BRACKETS = re.compile(r"([$€£¥]?)\(([$€£¥]?\d[\d,]*(?:\.\d+)?(?:%|\s[a-z]+)?)\)(%|\s[a-z]+|)")
_DIRECTION = rf"(?:(?P<fall>{pattern('falls')})|{pattern('rises')})"
_ARTICLE = rf"(?:{pattern('articles')}\s)?"
_CHANGE_FIRST = re.compile(rf"{_ARTICLE}{_DIRECTION}\s(?:{pattern('before_change')}\s)(?P<amount>.+)")
_CHANGE_LAST = re.compile(rf"{_ARTICLE}(?P<amount>.+)\s{_DIRECTION}")
CHANGE_BEFORE = re.compile(rf"{pattern('falls', 'rises')}\s{pattern('before_change')}\s\Z")
CHANGE_AFTER = re.compile(rf"\s{_DIRECTION}(?=\**[.,;]|\s{pattern('after_change')}|\Z)")
_UNIT_START = re.compile(r"\s(?=[^\W\d])|(?=[°%\u4e00-\u9fff])")
_UNIT_WORDS = re.compile(r"(?:[^\W\d_]|[\s'./%°()]|(?<=\w)-(?=\w)|\^\{-?[123]\}|\\cdot)+")
_TAKES_AN_ANGLE = re.compile(r"\\(?:sin|cos|tan|cot|sec|csc)")
_BASE = re.compile(r"_\{\d+\}")
# Words that change a number, or take it back.
QUALIFIER = re.compile(
    pattern("or", "negations", "doubts", "bounds", "operations", "suppositions")
    + f"|(?i:{any_of(NUMBER_WORDS.keys() - listed('not_always_numbers'))})"
)
_LOOKING_BACK = re.compile(pattern("looking_back"))
_OR_MORE = re.compile(pattern("or_more"))
_TERM = re.compile(rf"(\d+(?:\.\d+)?)\s?([^\d,]+?)[\s,]*(?:{pattern('and')}\s?)?(?=\d|$)")
_MINUS = re.compile(rf"{pattern('minus')}\s?")
_DENOMINATORS: dict[str, int] = dict(table("denominators"))
_PARTS_OF = re.compile(rf"(?i)(?P<top>\w+)[ -](?P<part>{'|'.join(_DENOMINATORS)})s?")
_OUT_OF = re.compile(rf"(?P<bottom>\w+?){pattern('out_of')}(?P<top>\w+)")
_IN_SENTENCE = re.compile(r"([^\d\\=<>≤≥≠^+*/?-]*?)(?<![a-zA-Z.])((?:-?[$€£¥₺%]?|[$€£¥]?\()\d.*)")
_NAME_WITH_DIGITS = re.compile(r"\b(?:FY ?\d{2,4}|Q[1-4]|\d[A-Z]'s)\b")  # "3M's FY2018 sales"
_PAIR = re.compile(r"-?\d+,\d+")
_COUNTING = re.compile(r"[A-Z][a-z]*(?:\s[a-z]+)+\s\S*\d\s[a-z ]+")
_IN_RADIANS = re.compile(r"\\pi|\\arc|\\(?:sin|cos|tan)\^\{-1\}")


@dataclass(frozen=True)
class Quantity:
    """`numbers` has each reading of a plain amount, and is empty for a formula."""

    amount: str
    numbers: tuple[Number, ...] = ()
    unit: Unit | None = None
    scale: Fraction = Fraction(1)  # of a word such as "million"
    approximate: bool = False
    direction: int = 0  # This is 1 for "a 3% increase", and -1 for "fell by 3%".
    may_be_negative: bool = False  # Accounts write a loss in brackets, as in $(546).


def read_quantity(text: str, decimal_comma: bool = False) -> Quantity | None:
    if change := _CHANGE_FIRST.fullmatch(text) or _CHANGE_LAST.fullmatch(text):
        quantity = _read_amount(change["amount"], decimal_comma)
        if quantity and quantity.numbers:
            return replace(quantity, direction=-1 if change["fall"] else 1)
    if loss := _IN_BRACKETS.fullmatch(text):
        quantity = _read_amount("".join(loss.groups()), decimal_comma)
        if quantity and quantity.numbers and (quantity.unit or quantity.scale != 1 or "." in text):
            return replace(quantity, may_be_negative=True)
    return _read_amount(text, decimal_comma)


def _read_amount(text: str, decimal_comma: bool) -> Quantity | None:
    lead_in = _LEAD_IN.match(text)
    assert lead_in
    text, unit = text[lead_in.end() :], None
    if (minus := _MINUS.match(text)) and text[minus.end() :][:1].isdigit():
        text = "-" + text[minus.end() :]
    if fraction := _fraction_in_words(text.strip()):
        return Quantity(text, (Number(fraction),))
    if (first := _UNIT_FIRST.match(text)) and (unit := known_unit(first[2])):
        text = first[1] + text[first.end() :]
        number = NUMBER.match(text)
        if number and unit != PERCENT and (short := _SHORT_SCALE.fullmatch(text, number.end())):
            amount = _plain(number[0], decimal_comma)
            return amount and replace(amount, unit=unit, scale=Fraction(SHORT_SCALES[short[1]]))
    quantity = _plain(text, decimal_comma) or _in_several_units(text) or _in_words(text) or _formula(text)
    if quantity and (unit or lead_in["about"]):
        return replace(quantity, unit=unit or quantity.unit, approximate=bool(lead_in["about"]))
    return quantity


def quantity_in_sentence(text: str, decimal_comma: bool) -> Quantity | None:
    """The only number of a sentence such as "She makes $18 a day"."""
    parts = _IN_SENTENCE.fullmatch(_NAME_WITH_DIGITS.sub("", _LOOKING_BACK.sub("", text)))
    if not parts or not has_words(parts[1]) or QUALIFIER.search(parts[1]):
        return None
    change = CHANGE_BEFORE.search(parts[1])
    quantity = read_quantity((change[0] if change else "") + parts[2], decimal_comma)
    return quantity if quantity and quantity.numbers else None


def _plain(text: str, decimal_comma: bool) -> Quantity | None:
    number = NUMBER.match(text)
    if not number or not (numbers := tuple(readings(number, decimal_comma))):
        return None
    amount, rest = number[0], text[number.end() :]
    if not rest:
        return Quantity(amount, numbers)
    if _BASE.fullmatch(rest):
        return Quantity(amount, numbers, Unit(rest, known=False))
    if late := _LATE_SCALE.fullmatch(rest):
        rest = f" {late[2][:-1]} {late[1] or ''}".rstrip()
    scale = Fraction(1)
    while not known_unit(rest) and (word := _SCALE.match(rest)):
        scale *= SCALES.get(word[1].replace("İ", "i").lower(), 1)
        rest = rest[word.end() :]
    unit = _unit(rest, after_digits=bool(number["digits"]))
    return Quantity(amount, numbers, unit, scale) if unit or not rest else None


def _in_several_units(text: str) -> Quantity | None:
    """`2 hours 30 minutes` or `22°30'`, in the largest unit."""
    terms = [(Fraction(amount), known_unit(name)) for amount, name in _TERM.findall(text)]
    if len(terms) < 2 or _TERM.sub("", text) or not (largest := terms[0][1]):
        return None
    total, step = Fraction(0), None
    for amount, unit in terms:
        factor = unit and unit.factor_to(largest)
        # "2 hours, 120 minutes" says one thing twice.
        if not factor or (step and (factor >= step or amount * factor >= step)):
            return None
        total, step = total + amount * factor, factor
    return Quantity(text, (Number(total, step),), largest)


def _fraction_in_words(text: str) -> Fraction | None:
    """Such as "three quarters" or 三分之二."""
    if parts := _PARTS_OF.fullmatch(text):
        top, bottom = _whole(parts["top"]), _DENOMINATORS.get(parts["part"].lower())
    elif parts := _OUT_OF.fullmatch(text):
        top, bottom = _whole(parts["top"]), _whole(parts["bottom"])
    else:
        return None
    return Fraction(top, bottom) if top and bottom else None


def _whole(text: str) -> int | None:
    numbers = spelled(text) if SPELLED.fullmatch(text) else []
    return int(numbers[0].value) if numbers else None


def _in_words(text: str) -> Quantity | None:
    """Only a known unit may follow, or "One Direction" would be a number."""
    if not (words := SPELLED.match(text)):
        return None
    for end in (words.end(), words.end() - 1):  # the 千 of 五千米 may belong to the unit
        numbers, unit = spelled(text[:end]), known_unit(text[end:])
        if numbers and (unit or end == len(text)):
            return Quantity(str(numbers[0].value), tuple(numbers), unit)
    return None


def _formula(text: str) -> Quantity | None:
    for start in _UNIT_START.finditer(text, max(1, len(text) - _MAX_UNIT_LENGTH)):
        amount, unit = text[: start.start()], _unit(text[start.start() :], after_digits=False)
        if unit and is_formula(amount) and not (unit == DEGREE and _TAKES_AN_ANGLE.search(amount)):
            return Quantity(amount, unit=unit)
    return Quantity(text) if is_formula(text) else None


def _unit(text: str, after_digits: bool) -> Unit | None:
    """`text` as a unit. A lone letter is a variable, unless it is set as text or stands apart from digits."""
    name = text.strip()
    set_apart = text.startswith(TEXT) or (after_digits and text.startswith(" "))
    is_variable = (
        re.fullmatch(r"[a-zA-Z](?:\^\{\d\})?", name) if after_digits else re.match(r"[a-zA-Z]{1,2}\b", name)
    )
    if unit := known_unit(name.removeprefix("(").removesuffix(")")):
        return unit if set_apart or not is_variable or name[:2] in ("cm", "km", "kg") else None
    if len(name) > _MAX_UNIT_LENGTH or not _UNIT_WORDS.fullmatch(name) or QUALIFIER.search(name):
        return None
    if _OR_MORE.match(name):
        return None
    is_words = text.startswith(TEXT) or (
        has_words(name) and not re.match(r"(?!(?:st|nd|rd|th)\b)[a-zA-Z]", text)
    )
    return Unit(" ".join(name.split()), known=False) if is_words else None


def as_numbers(answer: str, target: str, compare: Comparer) -> Comparison | None:
    wanted, terms = read_quantity(target), compare.terms
    if not wanted or not wanted.numbers:
        return None if wanted else _with_target_sentence(answer, target, compare)
    if (given := read_quantity(answer, terms.decimal_comma)) and given.numbers:
        comparison = _compare_quantities(given, wanted, terms, compare.algebra)
        # 5,1 is also a list, which 1,5 matches.
        are_pairs = comparison != "equal" and _PAIR.fullmatch(answer) and _PAIR.fullmatch(target)
        return None if are_pairs and answer.split(",") == target.split(",")[::-1] else comparison
    if given := quantity_in_sentence(answer, terms.decimal_comma):
        comparison = _compare_quantities(given, wanted, terms, compare.algebra)
        return comparison if terms.answer_type == "number" else equal_or_unknown(comparison)
    return None


def _with_target_sentence(answer: str, target: str, compare: Comparer) -> Comparison | None:
    """15 for "He needs 15 coins", but not 1991 for "June 1991"."""
    if not _COUNTING.fullmatch(target) or not (wanted := quantity_in_sentence(target, decimal_comma=False)):
        return None
    given = read_quantity(answer, compare.terms.decimal_comma)
    return (
        equal_or_unknown(_compare_quantities(given, wanted, compare.terms, compare.algebra))
        if given
        else None
    )


def as_formulas(answer: str, target: str, compare: Comparer) -> Comparison | None:
    given, wanted = read_quantity(answer, compare.terms.decimal_comma), read_quantity(target)
    if not given or not wanted:
        return None
    if re.fullmatch("[a-zA-Z]", answer) and re.fullmatch("[a-zA-Z]", target):
        return "equal" if answer.lower() == target.lower() else "different"
    if "∞" in (answer.lstrip("- "), target.lstrip("- ")):
        return "different"
    if compare.terms.answer_type == "text" and (variables(given.amount) or variables(wanted.amount)):
        return None
    return _compare_quantities(given, wanted, compare.terms, compare.algebra)


def _compare_quantities(answer: Quantity, target: Quantity, terms: Terms, algebra: Algebra) -> Comparison:
    """Compare two amounts, whose signs may be given in words or by brackets."""
    if answer.direction * target.direction < 0:
        return "different"
    if answer.direction < 0 and _is_negative(target) and not _is_negative(answer):
        answer = _negated(answer)
    elif target.direction < 0 and _is_negative(answer) and not _is_negative(target):
        target = _negated(target)
    comparison = _compare_at_scale(answer, target, terms, algebra)
    if answer.may_be_negative != target.may_be_negative:
        as_loss = _compare_at_scale(_negated(answer), target, terms, algebra)
        # Accounts write a loss as "(5) million", so with a scale the brackets are probably a minus sign,
        # although the question may ask only for the loss's size. With no scale they probably mean nothing.
        is_in_accounts = (answer if answer.may_be_negative else target).scale != 1
        likely, possible = (as_loss, comparison) if is_in_accounts else (comparison, as_loss)
        return best([likely, "different" if possible == "different" else "cannot_tell"])
    # A positive target may be the size of a fall, or a rise that the answer calls a fall.
    is_bare_fall = answer.direction < 0 and not target.direction and not _is_negative(target)
    if comparison == "equal" and is_bare_fall and asks_for_signed_change(terms.question):
        return "cannot_tell"
    return comparison


def _is_negative(quantity: Quantity) -> bool:
    return any(number.value < 0 for number in quantity.numbers)


def _negated(quantity: Quantity) -> Quantity:
    numbers = tuple(replace(number, value=-number.value) for number in quantity.numbers)
    return replace(quantity, amount=f"-({quantity.amount})", numbers=numbers)


def _compare_at_scale(answer: Quantity, target: Quantity, terms: Terms, algebra: Algebra) -> Comparison:
    answer, target = _angles_alike(answer, target)
    target, answer = _angles_alike(target, answer)
    scale = asked_scale(terms.question) if PERCENT not in (answer.unit, target.unit) else None
    if not scale:
        return _compare_in_units(answer, target, terms, algebra)
    # Asked "in millions", a number with no scale of its own is in millions, or is the full amount.
    return best(
        _compare_in_units(given, wanted, terms, algebra, is_scale_known=True)
        for given in _at_scale(answer, scale, may_be_full=True)
        for wanted in _at_scale(target, scale, may_be_full=_is_at_least(target, max(scale, _MIN_FULL_AMOUNT)))
    )


def _at_scale(quantity: Quantity, scale: Fraction, may_be_full: bool) -> list[Quantity]:
    if quantity.scale != 1:
        return [quantity]
    return [replace(quantity, scale=scale), *([quantity] if may_be_full else [])]


def _is_at_least(quantity: Quantity, size: Fraction) -> bool:
    return any(abs(number.value) >= size for number in quantity.numbers)


def _compare_in_units(
    answer: Quantity, target: Quantity, terms: Terms, algebra: Algebra, is_scale_known: bool = False
) -> Comparison:
    def at(factor: Fraction) -> Comparison:
        scaled = factor if answer.scale == target.scale else factor * answer.scale / target.scale
        return _compare_amounts(answer, target, scaled, terms, algebra)

    factors, doubtful = _factors(answer, target)
    comparison = best(map(at, factors)) if factors else _across_units(answer, target, at(Fraction(1)))
    if comparison != "different":
        return comparison
    if answer.approximate or target.approximate or any(at(factor) == "equal" for factor in doubtful):
        return "cannot_tell"
    # "In millions" may go without saying on one side.
    may_lack_scale = not is_scale_known and answer.scale != target.scale and 1 in (answer.scale, target.scale)
    return "cannot_tell" if may_lack_scale and at(target.scale / answer.scale) != "different" else "different"


def _factors(answer: Quantity, target: Quantity) -> tuple[list[Fraction], list[Fraction]]:
    """The factors that convert the answer to the target's unit: the certain ones, and the possible ones."""
    one = Fraction(1)
    doubtful: list[Fraction] = []
    if answer.unit and target.unit:
        factor = answer.unit.factor_to(target.unit)
        return [factor] if factor else [], []
    if target.unit == PERCENT:
        return [one, one * 100], []
    if answer.unit == PERCENT:
        # A bare 60 is a count of percent, but a bare 0.6 is more likely a share.
        is_share = any(abs(number.value) < 1 for number in target.numbers)
        return ([one / 100], [one]) if is_share else ([one / 100, one], [])
    if answer.numbers and target.numbers:
        doubtful += answer.unit.conversions() if answer.unit else []
        doubtful += [1 / factor for factor in target.unit.conversions()] if target.unit else []
    return [one], doubtful


def _across_units(answer: Quantity, target: Quantity, amounts: Comparison) -> Comparison:
    """Neither unit converts to the other here: 5 km is not 5 miles, but 8 km may be."""
    both_known = all(quantity.unit and quantity.unit.known for quantity in (answer, target))
    return "different" if both_known and amounts == "equal" else "cannot_tell"


def _angles_alike(degrees: Quantity, radians: Quantity) -> tuple[Quantity, Quantity]:
    """Put degrees and radians in one unit. A decimal may be rounded, so the other side is converted."""
    is_radians = radians.unit == RADIAN or (not radians.unit and _IN_RADIANS.search(radians.amount))
    if degrees.unit != DEGREE or not is_radians:
        return degrees, radians
    if radians.numbers:
        return Quantity(rf"\frac{{\pi}}{{180}}\cdot({_as_latex(degrees)})", unit=RADIAN), radians
    return degrees, replace(radians, amount=rf"\frac{{180}}{{\pi}}\cdot({radians.amount})", unit=DEGREE)


def _compare_amounts(
    answer: Quantity, target: Quantity, factor: Fraction, terms: Terms, algebra: Algebra
) -> Comparison:
    if answer.numbers and target.numbers:
        scaled = answer.numbers if factor == 1 else [number * factor for number in answer.numbers]
        return best(compare_numbers(number, target.numbers[0], terms) for number in scaled)
    if factor == 1 and without_spaces(answer.amount) == without_spaces(target.amount):
        return "equal"
    formula = _as_latex(answer) if factor == 1 else rf"({_as_latex(answer)})\cdot({factor})"
    comparison = algebra.compare(formula, _as_latex(target))
    if comparison != "different":
        return comparison
    given, wanted = _number(answer, algebra), _number(target, algebra)
    return compare_unequal(given * factor, wanted, terms) if given and wanted else "different"


def _as_latex(quantity: Quantity) -> str:
    if not quantity.numbers:
        return quantity.amount
    value = quantity.numbers[0].value
    return str(value) if value.denominator == 1 else rf"\frac{{{value.numerator}}}{{{value.denominator}}}"


def _number(quantity: Quantity, algebra: Algebra) -> Number | None:
    if quantity.numbers:
        return quantity.numbers[0]
    value = algebra.evaluate(quantity.amount)
    return value and Number(value[0], irrational=not value[1])
