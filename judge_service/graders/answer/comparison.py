"""The three outcomes of comparing an answer with a target, and how they combine."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, Protocol, TypeVar

MAX_LENGTH = 2000  # The longest short answer. It also bounds the work done at each marker.
MAX_VALUE_LENGTH = 20_000  # The longest grid, Python value or JSON value. These need no algebra.

T = TypeVar("T")
Comparison = Literal["equal", "different", "cannot_tell"]
# An answer that only restates the question is reported as different, with a reason of its own.
Finding = Comparison | Literal["restated"]


@dataclass(frozen=True)
class Terms:
    """The options for comparing one sample's answer."""

    tolerance: float = 0  # as a share of the target
    decimals: int | None = None  # numbers are rounded to this many places first
    answer_type: str | None = None
    decimal_comma: bool = False  # the reply's language writes a thousand as 1.000
    question: str = ""  # It may name a scale or an order, or hold the expression to work out.
    is_vector: bool = False  # The target was given as a list of numbers, so its order matters.
    in_json_string: bool = False  # The answer stood in JSON's quotes, so 123 may be the string '123'.
    in_assertion: bool = False  # The answer is the value in a Python assertion, so its type matters.


class Algebra(Protocol):
    """What only a math worker can do with formulas."""

    def compare(self, answer: str, target: str) -> Comparison: ...

    def compare_derivatives(self, answer: str, target: str, variable: str) -> Comparison:
        """Compare two formulas up to a constant."""

    def evaluate(self, formula: str) -> tuple[Fraction, bool] | None:
        """The value of a real constant, and whether that is exact."""

    def ratio_sign(self, first: str, second: str) -> int | None:
        """The sign of the constant that turns one formula into the other; None if there is none."""


class Comparer(Protocol):
    """Compares two normalized texts of any shape. A shape calls it to compare its parts."""

    @property
    def terms(self) -> Terms: ...

    @property
    def algebra(self) -> Algebra: ...

    def __call__(self, answer: str, target: str) -> Comparison: ...


def equal_if(equal: bool) -> Comparison:
    """The outcome of a comparison that is certain either way."""
    return "equal" if equal else "different"


def equal_or_unknown(comparison: Comparison) -> Comparison:
    """Turn `different` into `cannot_tell`, for a method that can only prove two answers equal."""
    return "equal" if comparison == "equal" else "cannot_tell"


def best(comparisons: Iterable[Comparison]) -> Comparison:
    """Equal if any is; different if all are."""
    return _first_of(comparisons, "equal", otherwise="different")


def worst(comparisons: Iterable[Comparison]) -> Comparison:
    """Different if any is; equal if all are."""
    return _first_of(comparisons, "different", otherwise="equal")


def in_order(answers: Sequence[T], targets: Sequence[T], compare: Callable[[T, T], Comparison]) -> Comparison:
    return worst(map(compare, answers, targets)) if len(answers) == len(targets) else "different"


def in_any_order(
    answers: Sequence[T], targets: Sequence[T], compare: Callable[[T, T], Comparison]
) -> Comparison:
    """Pair each answer with a target of its own."""
    if len(answers) != len(targets):
        return "different"
    left, unpaired = list(targets), []
    for answer in answers:
        twin = answer if answer in left else next((t for t in left if compare(answer, t) == "equal"), None)
        if twin is None:
            unpaired.append(answer)
        else:
            left.remove(twin)
    return worst(best(compare(answer, target) for target in left) for answer in unpaired)


def _first_of(comparisons: Iterable[Comparison], decisive: Comparison, otherwise: Comparison) -> Comparison:
    for comparison in comparisons:
        if comparison == decisive:
            return decisive
        if comparison == "cannot_tell":
            otherwise = comparison
    return otherwise
