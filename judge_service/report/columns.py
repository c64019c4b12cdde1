"""Values by question, in compact arrays, and weighted sums of their means."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from itertools import combinations, pairwise
from math import fsum, hypot, sqrt
from typing import NamedTuple

from judge_service.report.intervals import score_interval
from judge_service.report.model import Interval, Mean


def question_key(sample_id: int | str) -> int:
    """Eight bytes that stand for an id within this process. `7` and `"7"` are one question."""
    return hash(str(sample_id))


def find_repeated(keys: Iterable[int]) -> set[int]:
    return {key for key, following in pairwise(sorted(keys)) if key == following}


class Column:
    """Values, each with the key of its question."""

    __slots__ = ("keys", "values")

    def __init__(self, pairs: Iterable[tuple[int, float]] = ()) -> None:
        self.keys = array("q")
        self.values = array("d")
        for key, value in pairs:
            self.add(key, value)

    def __len__(self) -> int:
        return len(self.keys)

    def add(self, key: int, value: float) -> None:
        self.keys.append(key)
        self.values.append(value)

    def pairs(self) -> Iterable[tuple[int, float]]:
        return zip(self.keys, self.values, strict=True)

    def mean(self) -> float:
        return fsum(self.values) / len(self)

    def filled(self, keys: Sequence[int], value: float) -> "Column":
        """A copy that also holds `value` for each of `keys`."""
        copy = Column()
        copy.keys = self.keys + array("q", keys)
        copy.values = self.values + array("d", [value]) * len(keys)
        return copy

    def by_question(self, repeated: Set[int]) -> "Column":
        """One value a question: attempts are not independent, so they are averaged first."""
        if not repeated:
            return self
        averaged = Column()
        attempts = defaultdict(list)
        for key, value in self.pairs():
            if key in repeated:
                attempts[key].append(value)
            else:
                averaged.add(key, value)
        for key in sorted(attempts):
            averaged.add(key, fsum(attempts[key]) / len(attempts[key]))
        return averaged

    def summary(self, repeated: Set[int] = frozenset()) -> Mean:
        if not self:
            return Mean()
        questions = self.by_question(repeated)
        return Mean(mean=questions.mean(), ci95=score_interval(questions.values), n=len(self))


# A weight, which may be negative, and values from 0 to 1, one a question.
Term = tuple[float, Column]


def as_shares(terms: Iterable[Term]) -> list[Term]:
    """The terms of a score: those with weight and values, weighted to add up to 1."""
    kept = [(weight, column) for weight, column in terms if weight and column]
    divisor = fsum(weight for weight, _ in kept)
    return [(weight / divisor, column) for weight, column in kept]


def total(terms: Iterable[Term]) -> float:
    return fsum(weight * column.mean() for weight, column in terms)


def total_interval(terms: Sequence[Term]) -> Interval:
    """The interval of `total`. Terms that cover the same questions are first added question by question."""
    low, high = add_up([_estimate(alike) for alike in _by_coverage(terms)])
    least, most = _range(terms)
    return max(least, low), min(most, high)


class Estimate(NamedTuple):
    """Values, one a question, and the interval of their mean."""

    column: Column
    interval: Interval


def add_up(parts: Sequence[Estimate]) -> Interval:
    """The interval of a sum of means: their margins, joined by their correlation (Zou and Donner's MOVER).

    So a part with few values keeps all its doubt, even where those few are equal.
    """
    means = [part.column.mean() for part in parts]
    pairs = combinations(range(len(parts)), 2)
    links = {(i, j): _correlation(parts[i].column, parts[j].column) for i, j in pairs}

    def margin(end: int) -> float:
        each = [abs(part.interval[end] - mean) for part, mean in zip(parts, means, strict=True)]
        shared = fsum(2 * link * each[i] * each[j] for (i, j), link in links.items())
        return sqrt(max(0, hypot(*each) ** 2 + shared))

    return fsum(means) - margin(0), fsum(means) + margin(1)


def is_uneven(terms: Sequence[Term]) -> bool:
    return len(_by_coverage(terms)) > 1


def _by_coverage(terms: Sequence[Term]) -> list[list[Term]]:
    sets: list[list[Term]] = []
    for term in terms:
        if alike := next((each for each in sets if each[0][1].keys == term[1].keys), None):
            alike.append(term)
        else:
            sets.append([term])
    return sets


def _estimate(terms: Sequence[Term]) -> Estimate:
    column, (least, most) = _added(terms), _range(terms)
    # Leaving room for a leap across the whole scale would hide a small, steady change that the test finds.
    if least < 0 < most and (reach := 2 * max(map(abs, column.values))) > 1e-9:
        least, most = max(least, -reach), min(most, reach)
    return Estimate(column, score_interval(column.values, least, most))


def _added(terms: Sequence[Term]) -> Column:
    weights = [weight for weight, _ in terms]
    if weights == [1]:
        return terms[0][1]
    rows = zip(*(column.values for _, column in terms), strict=True)
    added = Column()
    added.keys = terms[0][1].keys
    added.values = array("d", (fsum(map(float.__mul__, row, weights)) for row in rows))
    return added


def _range(terms: Sequence[Term]) -> Interval:
    return fsum(min(weight, 0) for weight, _ in terms), fsum(max(weight, 0) for weight, _ in terms)


def _correlation(one: Column, other: Column) -> float:
    """Of the two columns' means, which move together only through the questions that both hold."""
    small, large = sorted((one, other), key=len)
    small_mean, large_mean = small.mean(), large.mean()
    gaps = {key: value - small_mean for key, value in small.pairs()}
    shared = fsum(gaps.get(key, 0) * (value - large_mean) for key, value in large.pairs())
    spread = fsum(gap**2 for gap in gaps.values()) * fsum((value - large_mean) ** 2 for value in large.values)
    return shared / sqrt(spread) if spread > 1e-18 else 0.0
