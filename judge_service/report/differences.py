"""The paired difference between two runs. One method gives both its p-value and its interval."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import partial
from math import exp, fsum, lgamma, log, log1p, sqrt
from statistics import NormalDist

from pydantic import BaseModel, Field

from judge_service.report.groups import Scores
from judge_service.report.intervals import (
    BINS,
    Column,
    Term,
    Z,
    is_uneven,
    normalize_weights,
    total,
    total_interval,
)
from judge_service.report.summary import Interval

LEVEL = 0.05
_TINY = 1e-12
_NORMAL = NormalDist()


class Difference(BaseModel):
    """The run less the baseline. `ci95` leaves out 0 exactly when `p_value` is below 0.05."""

    n: int = Field(description="Paired questions.")
    baseline_mean: float
    run_mean: float
    difference: float
    ci95: Interval = Field(description="Widened by the same correction as `p_value`.")
    p_value: float = Field(description="Corrected by Holm's method where there are several runs or groups.")
    p_uncorrected: float

    @property
    def significant(self) -> bool:
        return self.p_value < LEVEL


class RunValues:
    """One run's values in one group or in all: for each metric, the mean of each question."""

    def __init__(self, scores: Scores, repeated: Set[int]) -> None:
        self.weights = {name: weight for name, weight in scores.weights.items() if weight}
        columns = {name: column.by_question(repeated) for name, column in scores.columns.items()}
        self.values = {name: dict(column.pairs()) for name, column in columns.items()}
        self._question_weights = {
            name: dict(zip(column.keys, column.weights or (), strict=False))
            for name, column in columns.items()
        }
        self.scored = {key for name in self.weights for key in self.values[name]}
        for name in self.weights:
            self.scored -= {key for key in scores.failed[name] if key not in self.values[name]}

    def terms(self, weights: Mapping[str, float], keys: list[int]) -> list[Term]:
        """Return the weighted metrics' values on these questions."""
        return normalize_weights((weight, self._column(name, keys)) for name, weight in weights.items())

    def _column(self, name: str, keys: list[int]) -> Column:
        values, weights = self.values[name], self._question_weights[name]
        return Column((key, values[key], weights.get(key, 1)) for key in keys if key in values)


class PairedTest:
    """Tests the difference between two scores, each given as terms, on `n` questions."""

    def __init__(self, before: list[Term], after: list[Term], n: int) -> None:
        self._n, self._before, self._after = n, total(before), total(after)
        self._difference = self._after - self._before
        terms = after + [(-weight, column) for weight, column in before]
        self._interval: Callable[[float], Interval]
        if is_uneven(terms):  # Some values have no partner, so each metric's own interval is the basis.
            low, high = total_interval(terms)
            margins = self._difference - low, high - self._difference
            toward_zero = max(margins[self._difference < 0], _TINY)
            self.p_value = 2 * _NORMAL.cdf(-Z * abs(self._difference) / toward_zero)
            self._interval = partial(_normal_interval, self._difference, margins)
        else:
            gaps = _Gaps(terms, (self._before + self._after) / 2)
            self.p_value, self._interval = gaps.p_value, gaps.interval

    def result(self, factor: float = 1) -> Difference:
        """Return the difference, with its p-value multiplied and its level divided by `factor`."""
        p_value = min(1.0, self.p_value * factor)
        low, high = self._interval(LEVEL / factor)
        # The ends are found numerically, so one that all but touches 0 is put on the test's side of it.
        if p_value >= LEVEL:
            low, high = min(low, 0.0), max(high, 0.0)
        elif self._difference > 0:
            low = max(low, _TINY)
        else:
            high = min(high, -_TINY)
        return Difference(
            n=self._n,
            baseline_mean=self._before,
            run_mean=self._after,
            difference=self._difference,
            ci95=(max(-1.0, min(low, self._difference)), min(1.0, max(high, self._difference))),
            p_value=p_value,
            p_uncorrected=self.p_value,
        )


def paired_test(baseline: RunValues, run: RunValues, metric: str | None = None) -> PairedTest | None:
    """Test the score, or one metric, on the questions that both runs scored. With none, return None."""
    if metric is None:
        keys, weights = list(baseline.scored & run.scored), (baseline.weights, run.weights)
    else:
        keys, weights = list(baseline.values[metric].keys() & run.values[metric].keys()), ({metric: 1.0},) * 2
    if not keys:
        return None
    return PairedTest(baseline.terms(weights[0], keys), run.terms(weights[1], keys), len(keys))


def holm_factors(p_values: Sequence[float]) -> list[float]:
    """Return what Holm's method multiplies each p-value by, to limit the chance of any false finding."""
    factors, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        left, p_value = len(p_values) - rank, p_values[index]
        highest = max(highest, left * p_value)
        factors[index] = highest / p_value if p_value else left
    return factors


def _normal_interval(middle: float, margins: Interval, level: float) -> Interval:
    stretch = -_NORMAL.inv_cdf(level / 2) / Z
    return middle - stretch * margins[0], middle + stretch * margins[1]


class _Gaps:
    """Each question's or conversation's difference, tested by Gaffke's method for the mean of bounded values.

    The gaps get random Dirichlet weights, together with one unseen gap in the opposite direction.
    A mean is rejected if the weighted mean seldom reaches it. On right-or-wrong values this is
    McNemar's exact test, with Fay and Lumbard's matching interval.
    """

    def __init__(self, terms: Iterable[Term], centre: float) -> None:
        """`centre` cancels out, unless the two runs give a question different weights."""
        gaps: defaultdict[int, float] = defaultdict(float)
        for weight, column in terms:
            draws = column.by_conversation()
            for key, pull in draws.pulls(centre):
                gaps[key] += weight * pull * len(draws)
        largest = max(map(abs, gaps.values()))
        # Gaps are held as shares of the largest. With no gap at all, the unseen one may be the whole scale.
        self._unit = largest if largest > 1e-9 else 1.0
        counts = Counter(round(gap / self._unit * BINS) / BINS for gap in gaps.values())
        self._sides = [sorted((sign * gap, count) for gap, count in counts.items()) for sign in (1, -1)]
        self._tails = [_tail_at_zero(side) for side in self._sides]
        self.p_value = min(1.0, 2 * min(self._tails))

    def interval(self, level: float) -> Interval:
        ends = []
        for side, tail in zip(self._sides, self._tails, strict=True):
            # If 0 is not rejected, the end lies past it and allows for a gap twice the largest seen.
            unseen = 1.0 if 2 * tail < level else min(2.0, max(1.0, 1 / self._unit))
            end, _ = _search([(-unseen, 1), *side], lambda _, chance: 2 * chance >= level)
            ends.append(end * self._unit)
        return ends[0], -ends[1]


_Counts = list[tuple[float, int]]  # Each distinct gap and how often it occurs, the lowest first.


def _tail_at_zero(gaps: _Counts) -> float:
    """The chance that the weighted mean of the gaps, and of an unseen gap of -1, is 0 or less."""
    counts = dict(gaps)
    if counts.keys() <= {-1, 0, 1}:
        losses, tosses = counts.get(-1, 0), counts.get(-1, 0) + counts.get(1, 0)
        scale = lgamma(tosses + 1) - tosses * log(2)
        return fsum(exp(scale - lgamma(k + 1) - lgamma(tosses - k + 1)) for k in range(losses + 1))
    if fsum(gap * count for gap, count in gaps) <= 1:
        return 0.5
    return _search([(-1, 1), *gaps], lambda mean, _: mean >= 0)[1]


def _search(gaps: _Counts, is_past: Callable[[float, float], bool]) -> tuple[float, float]:
    """Bisect for the lowest mean at which `is_past(mean, chance)` holds, and return the two."""
    if gaps[0][0] == gaps[-1][0]:
        return gaps[0][0], 1.0
    low, high = -25.0, 12.0
    for _ in range(36):
        middle = (low + high) / 2
        found = _saddlepoint(gaps, gaps[0][0] - exp(middle))
        low, high = (low, middle) if is_past(*found) else (middle, high)
    return found


def _saddlepoint(gaps: _Counts, pole: float) -> tuple[float, float]:
    """A mean, and the chance that the weighted mean is no higher, by Barndorff-Nielsen's r*.

    The saddlepoint weighs each gap by 1 / (gap - pole), so each pole below the gaps stands for one mean.
    """
    weights = [count / (gap - pole) for gap, count in gaps]
    mean = fsum(weight * gap for weight, (gap, _) in zip(weights, gaps, strict=True)) / fsum(weights)
    root = sqrt(max(0.0, 2 * fsum(count * log1p((gap - mean) / (mean - pole)) for gap, count in gaps)))
    if root < 1e-4:
        return mean, 0.5
    score = sqrt(fsum(count * ((gap - mean) / (gap - pole)) ** 2 for gap, count in gaps))
    return mean, _NORMAL.cdf(-root - log(score / root) / root)
