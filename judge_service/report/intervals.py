"""95% intervals for the mean of bounded values."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import exp, fsum, sqrt
from statistics import fmean

from judge_service.report.model import Interval

Z = 1.959963984540054
BINS = 12_000  # bounds the work on a million distinct values, and holds halves, thirds and hundredths exactly


def unit(value: float) -> float:
    return min(1.0, max(0.0, value))


def units(interval: Interval) -> Interval:
    return unit(interval[0]), unit(interval[1])


def wilson(share: float, n: float) -> Interval:
    pull = Z * Z / n
    centre, margin = share + pull / 2, sqrt(pull * share * (1 - share) + pull * pull / 4)
    low, high = (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
    return (low if share > 0 else 0.0, high if share < 1 else 1.0)


def score_interval(
    values: Sequence[float], least: float = 0, most: float = 1, weights: Sequence[float] | None = None
) -> Interval:
    """The means of all distributions on [least, most] that Pearson's chi-squared test cannot reject.

    For right-or-wrong values this is Wilson's interval, and for their differences it is close to Tango's.
    Unlike a t interval or a bootstrap, it allows for values that a small sample has not shown,
    so it stays in range and does not shrink to a point when all values are equal.
    """
    mean, width = fmean(values, weights), most - least
    n, masses = _distribution(values, weights)
    if masses.keys() <= {least, most}:
        low, high = wilson(unit((mean - least) / width), n)
        return least + low * width, least + high * width
    bins: defaultdict[float, float] = defaultdict(float)
    for value, mass in sorted(masses.items()):  # the order of questions must not move the last digit
        bins[round((value - least) / width * BINS) / BINS] += mass
    below = _margin(list(bins.items()), n)
    above = _margin([(1 - value, mass) for value, mass in bins.items()], n)
    return max(least, mean - below * width), min(most, mean + above * width)


def _distribution(
    values: Sequence[float], weights: Sequence[float] | None
) -> tuple[float, dict[float, float]]:
    """How many unweighted values these are worth (by Kish's formula), and the share of each distinct one."""
    if weights is None:
        return len(values), {value: count / len(values) for value, count in Counter(values).items()}
    whole = fsum(weights)
    masses: defaultdict[float, float] = defaultdict(float)
    for value, weight in zip(values, weights, strict=True):
        masses[value] += weight / whole
    return whole**2 / fsum(weight**2 for weight in weights), masses


def _margin(shares: list[tuple[float, float]], n: float) -> float:
    """How far below the mean of values in [0, 1] the interval reaches.

    By Cauchy-Schwarz its end is the maximum, over t >= 0, of E[sqrt(x + t)]^2 / (1 + z^2 / n) - t.
    That is concave in t, so bisect on the sign of its slope.
    """
    limit = 1 + Z * Z / n
    low, high = -30.0, 12.0  # of log t
    for _ in range(24):
        middle = (low + high) / 2
        shift = exp(middle)
        root = inverse = 0.0
        for value, share in shares:
            term = sqrt(value + shift)
            root += share * term
            inverse += share / term
        low, high = (middle, high) if root * inverse > limit else (low, middle)
    return max(0.0, fsum(value * share for value, share in shares) - (root * root / limit - shift))
