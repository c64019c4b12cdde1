"""Parse formulas with Math-Verify's parser, and compare them by their exact values at fixed points.

Only a worker process imports this module. Math-Verify compares to a fixed number of places, so that
1/3^70 equals 1/3^71. It is asked only about what has no value, such as an unknown function.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache, reduce
from random import Random
from typing import Any

import sympy
from latex2sympy2_extended.latex2sympy2 import ConversionConfig, _Latex2Sympy
from math_verify import verify
from sympy.core.function import AppliedUndef

from judge_service.graders.answer.comparison import Comparison, Finding, Terms, best, equal_or_unknown
from judge_service.graders.answer.equivalence import check, first_equals
from judge_service.graders.answer.notation import FUNCTIONS, GREEK

Point = dict[sympy.Symbol, sympy.Expr]

_MAX_DIGITS = 100_000
_MAX_FACTORIAL = 25_000
_PLACES = 50
_POSITIVE_POINTS = 8
_MIN_POINTS = 3
_COUNTERS = frozenset("dijklmnpqrKMN")
_STEPPED = (sympy.floor, sympy.ceiling, sympy.Mod)
_DISCRETE = (*_STEPPED, sympy.factorial, sympy.factorial2, sympy.binomial, sympy.Sum, sympy.Product)
_BARE_LOG = re.compile(r"\\log(?!\s?_)")
_I = sympy.Symbol("i")
# 1/2x is read from the left, as x/2, though some mean 1/(2x).
SLASHED = re.compile(r"(?<![\w.^/})])(\d+)/(\d+) ?(?=[a-zA-Z(]|\\(?:pi|sqrt))")

_CONFIG = ConversionConfig(lowercase_symbols=False)
_KNOWN = frozenset(
    f"{FUNCTIONS}|{GREEK}|frac|binom|cdot|times|div|lfloor|rfloor|lceil|rceil|sum|prod|int|infty|lcm".split(
        "|"
    )
)
# The parser drops primes and a transposing T, reads 2^2^3 from the left and n!! as (n!)!, and takes
# gcd(n, 6) for 1.
_MISREAD = re.compile(
    r"'|\^\s?\{?T|\^(?:\{[^{}]*\}|\w)\s?\^|!\s?!\s?!|!\s?\)\s?!|(?:gcd|lcm).*(?<![\\a-z])[a-z]|[^\x20-\x7e]"
)
# The parser takes these for a differential, the imaginary unit and Euler's constant.
_RESERVED = {"d": "d_{0d}", "I": "J_{0I}", r"\gamma": "g_{0g}"}
_SYMBOL = re.compile(r"_\{[^{}]*\}|(\\[a-zA-Z]+|[a-zA-Z])(?![a-zA-Z]*_)|\\[a-zA-Z]+")
_DECIMAL = re.compile(r"\d*\.\d+")
_REWRITES = [
    (re.compile(old), new)
    for old, new in (
        (r"\s+", " "),
        ("∞", r"\\infty "),
        ("%", r"\\cdot\\frac{1}{100}"),
        (r"([\d.]+) ?°", r"(\\frac{\1\\pi}{180})"),
        (SLASHED.pattern, r"(\\frac{\1}{\2})"),
        (r"\\lg(?![a-z])", r"\\log_{10}"),
        (r"(?<![\d.^_])(\d+) ?(\\frac\{\d+\}\{\d+\})", r"(\1+\2)"),
        (r"(?<![a-zA-Z])C\((\w+), ?(\w+)\)", r"\\binom{\1}{\2}"),
        (r"(?<![a-zA-Z])([CAP])\^(\{[^{}]+\}|[a-z])_(\{[^{}]+\})", r"\1_\3^\2"),
        (r"(?<![a-zA-Z])[AP]_\{(\d+)\}\^\{(\d+)\}", r"(\\frac{\1!}{(\1-\2)!})"),
        (r"C_(\{[^{}]+\})\^(\{[^{}]+\}|[a-z])", r"\\binom\1{\2}"),
        (r"(^|[({])\s?\+", r"\1"),
    )
]


def run_task(name: str, *arguments: Any) -> Finding | list[int]:
    """The math workers' entry point, which runs `check` or `first_equals` with SymPy."""
    return _check(*arguments) if name == "check" else _first_equals(*arguments)


def _first_equals(answers: list[str]) -> list[int]:
    try:
        return first_equals(answers, SympyAlgebra())
    except MemoryError:
        raise
    except Exception:  # SymPy raises errors of many kinds on formulas that it cannot handle.
        return first_equals(answers, skip_formulas=True)


def _check(answer: str, target: str, terms: dict[str, Any]) -> Finding:
    try:
        return check(answer, target, Terms(**terms), SympyAlgebra())
    except MemoryError:
        raise
    except Exception:  # SymPy raises errors of many kinds on formulas that it cannot handle.
        return "cannot_tell"


class SympyAlgebra:
    """The `Algebra` that a worker process uses."""

    def compare(self, answer: str, target: str) -> Comparison:
        comparison = best(_compare(ours, theirs) for ours, theirs in _readings(answer, target))
        return equal_or_unknown(comparison) if SLASHED.search(f"{answer},{target}") else comparison

    def compare_derivatives(self, answer: str, target: str, variable: str) -> Comparison:
        return best(
            _compare(_derivative(ours, variable), _derivative(theirs, variable))
            for ours, theirs in _readings(answer, target)
        )

    def evaluate(self, formula: str) -> tuple[Fraction, bool] | None:
        expression = parse(formula)
        if expression is None or expression.free_symbols or (value := _value(expression, {})) is None:
            return None
        exact = bool(value.is_Rational)
        if not exact and not (value := value.evalf(_PLACES)).is_Float:
            return None
        ratio = sympy.Rational(value if exact else str(value))
        return Fraction(ratio.p, ratio.q), exact

    def ratio_sign(self, first: str, second: str) -> int | None:
        ours, theirs = parse(first), parse(second)
        if ours is None or theirs is None or ours.free_symbols != theirs.free_symbols:
            return None
        pairs = [(one, other) for _, one, other in _values(ours, theirs)]
        ratio = next((one / other for one, other in pairs if not _is_zero(other)), sympy.S.Zero)
        if len(pairs) < _MIN_POINTS or _is_zero(ratio) or not ratio.evalf().is_real:
            return None
        if all(_is_zero(one - ratio * other) for one, other in pairs):
            return 1 if ratio.evalf() > 0 else -1
        return None


def _readings(answer: str, target: str) -> Iterator[tuple[sympy.Expr | None, sympy.Expr | None]]:
    """Parse both formulas. By custom, a logarithm with no base is either common or natural."""
    natural = _BARE_LOG.sub(r"\\ln", answer), _BARE_LOG.sub(r"\\ln", target)
    for ours, theirs in dict.fromkeys([(answer, target), natural]):
        yield parse(ours), parse(theirs)


def _derivative(formula: sympy.Expr | None, variable: str) -> sympy.Expr | None:
    symbols = (
        [symbol for symbol in formula.free_symbols if symbol.name == variable] if formula is not None else []
    )
    if formula is None or not symbols:
        return None
    real = sympy.Symbol(variable, real=True)  # Otherwise |x| has no derivative.
    return formula.xreplace({symbols[0]: real}).diff(real)


def _compare(answer: sympy.Expr | None, target: sympy.Expr | None) -> Comparison:
    if answer is None or target is None:
        return "cannot_tell"
    if answer == target:
        return "equal"
    same_symbols = answer.free_symbols - {_I} == target.free_symbols - {_I}
    if answer.has(AppliedUndef) or target.has(AppliedUndef):
        verified = same_symbols and verify(target, answer, numeric_precision=_PLACES, timeout_seconds=None)
        return "equal" if verified else "cannot_tell"
    agreed = 0
    for point, ours, theirs in _values(answer, target):
        if not _is_zero(ours - theirs):
            # The question may give the letters values, or say that they are positive.
            is_sure = same_symbols and not any(value.is_negative for value in point.values())
            return "different" if is_sure else "cannot_tell"
        agreed += 1
    needed = _MIN_POINTS if (answer.free_symbols | target.free_symbols) - {_I} else 1
    return "equal" if agreed >= needed else "cannot_tell"


def _values(first: sympy.Expr, second: sympy.Expr) -> Iterator[tuple[Point, sympy.Expr, sympy.Expr]]:
    """Both formulas' values at each point where both have one."""
    for point in _points(sympy.Tuple(first, second)):
        ours, theirs = _value(first, point), _value(second, point)
        if ours is not None and theirs is not None:
            yield point, ours, theirs


def _points(formulas: sympy.Tuple) -> Iterator[Point]:
    """Positive points, small and large, and then negative ones. Letters that count take whole values."""
    symbols = sorted(formulas.free_symbols - {_I}, key=str)
    if not symbols:
        yield {_I: sympy.I}
        return
    alternates = any(
        power.base.could_extract_minus_sign() for power in formulas.atoms(sympy.Pow) if power.exp.free_symbols
    )
    counting = formulas.has(*_DISCRETE) or alternates
    counters = {symbol for symbol in symbols if counting and symbol.name[0] in _COUNTERS}
    random = Random(0)
    for trial in range(_POSITIVE_POINTS * (6 if formulas.has(*_STEPPED, sympy.Max, sympy.Min) else 1) + 4):
        top = (1, 3, 12, 200)[trial % 4] * 97
        point: Point = {symbol: sympy.Rational(random.randrange(1, top), 97) for symbol in symbols}
        point |= {
            counter: sympy.Integer(random.randrange(1, 6 + 4 * trial))
            for counter in sorted(counters, key=str)
        }
        yield point | {_I: sympy.I}
    if formulas.has(*_STEPPED, sympy.Abs, sympy.Max, sympy.Min) and not formulas.has(
        sympy.Sum, sympy.Product
    ):
        # min(n, 1000) is n until n passes the formula's own numbers.
        largest = max((max(abs(atom.p), atom.q) for atom in formulas.atoms(sympy.Rational)), default=1)
        for top in (3 * largest, 3 * largest**2) * 2:
            yield {symbol: sympy.Integer(random.randrange(top, 2 * top)) for symbol in symbols} | {
                _I: sympy.I
            }
    for negated in [[symbol] for symbol in symbols if symbol not in counters] * 3:
        point = {symbol: sympy.Rational(random.randrange(1, 900), 97) for symbol in symbols}
        point |= dict.fromkeys(counters, sympy.Integer(5))
        yield point | {symbol: -point[symbol] for symbol in negated} | {_I: sympy.I}


def _value(expression: sympy.Expr, point: Point) -> sympy.Expr | None:
    try:
        value = _evaluate_tree(expression, point)
    except (ArithmeticError, TypeError, ValueError):
        return None
    return value if value.is_number and not value.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo) else None


def _evaluate_tree(expression: sympy.Expr, point: Point) -> sympy.Expr:
    """Evaluate from the leaves up, refusing a number too large to hold before any work is spent on it."""
    if not expression.args:
        return point.get(expression, expression)
    if isinstance(expression, sympy.Sum | sympy.Product | sympy.Integral | sympy.UnevaluatedExpr):
        return expression.subs(point).doit()
    values = [_evaluate_tree(argument, point) for argument in expression.args]
    if expression.is_Pow or isinstance(expression, sympy.exp):
        base, exponent = values if expression.is_Pow else (sympy.E, values[0])
        size = max(abs(base.p), base.q) if base.is_Rational else abs(base.evalf()) + 2
        if abs(exponent.evalf()) * sympy.log(sympy.Float(size), 10).evalf() > _MAX_DIGITS:
            raise OverflowError
        if base.is_negative and exponent.is_Rational and exponent.q % 2:
            return (-1) ** abs(exponent.p) * (-base) ** exponent  # the real root
        if base.is_negative and not exponent.is_integer and expression.free_symbols:
            raise ValueError("outside the domain")
    elif isinstance(expression, sympy.log) and values[0].is_negative and expression.free_symbols:
        raise ValueError("outside the domain")
    elif (
        isinstance(expression, sympy.factorial | sympy.factorial2 | sympy.binomial)
        and abs(values[-1]) > _MAX_FACTORIAL
    ):
        raise OverflowError
    return expression.func(*values)


def _is_zero(value: sympy.Expr) -> bool:
    """Evaluate at two precisions. A true zero leaves rounding noise that changes, and other values do not."""
    if value.is_Rational:
        return bool(value == 0)
    coarse, fine = value.evalf(20, maxn=700), value.evalf(40, maxn=1400)
    return bool(fine == 0 or abs(coarse - fine) > abs(fine) / 10**6)


class _Parser(_Latex2Sympy):  # type: ignore[misc]
    """The public `latex2sympy` cannot serve: whatever its settings, it reads 2(3) as a mixed number, 5."""

    def convert_postfix_list(self, factors: list[object], start: int = 0) -> sympy.Expr:
        """Read adjacent factors as a product."""
        return reduce(self.mul_flat, map(self.convert_postfix, factors[start:]))


@lru_cache(maxsize=256)
def parse(formula: str) -> sympy.Expr | None:
    """Parse a normalized formula. Return None if the parser might misread it."""
    for old, new in _REWRITES:
        formula = old.sub(new, formula)
    if _MISREAD.search(formula) or not set(re.findall(r"\\([a-zA-Z]+)", formula)) <= _KNOWN:
        return None
    formula = _DECIMAL.sub(_as_fraction, formula)
    if r"\int" not in formula:
        formula = _SYMBOL.sub(lambda symbol: _RESERVED.get(symbol[1], symbol[0]), formula)
    try:
        parsed = _Parser(config=_CONFIG).parse(formula)
    except MemoryError:
        raise
    except Exception:  # the parser raises plain `Exception`
        return None
    is_scalar = isinstance(parsed, sympy.Expr) and not parsed.is_Matrix
    if not is_scalar or parsed.has(sympy.zoo, sympy.nan):
        return None
    return parsed.replace(_is_double_factorial, _as_double_factorial) if "!!" in formula else parsed


def _is_double_factorial(part: sympy.Basic) -> bool:
    return isinstance(part, sympy.factorial) and isinstance(part.args[0], sympy.factorial)


def _as_double_factorial(part: sympy.Basic) -> sympy.Expr:
    return sympy.factorial2(part.args[0].args[0], evaluate=False)


def _as_fraction(decimal: re.Match[str]) -> str:
    """Floats would make 0.1 + 0.2 differ from 0.3."""
    return r"(\frac{{{}}}{{{}}})".format(*Decimal(decimal[0]).as_integer_ratio())
