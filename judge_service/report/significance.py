"""Paired tests, and their correction for asking several times."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import erfc, fsum, sqrt

from judge_service.report.intervals import Z
from judge_service.report.model import Interval

MAX_WORK = 10_000
STEPS = 10**9  # gaps are counted in whole steps, so that rounding neither makes nor breaks a tie


def sign_flip_test(gaps: Iterable[float]) -> float:
    """The chance of a total this far from 0, if each gap were as likely to have the other sign.

    For right-or-wrong values this is McNemar's exact test. Where there are too many totals
    to count, their distribution is close to normal, and is taken to be so.
    """
    gaps = [gap for gap in gaps if abs(gap) > 1e-15]
    if not gaps:
        return 1.0
    largest = max(map(abs, gaps))
    steps = [round(gap / largest * STEPS) for gap in gaps]
    if len(set(map(abs, steps))) == 1:
        from scipy.special import bdtr

        ups = sum(step > 0 for step in steps)
        return min(1.0, 2 * float(bdtr(min(ups, len(steps) - ups), len(steps), 0.5)))
    if (totals := _totals(steps)) is None:
        return _two_sided(fsum(gaps) / sqrt(fsum(gap**2 for gap in gaps)))
    reach = abs(sum(steps)) - len(steps)
    return min(1.0, fsum(chance for total, chance in totals.items() if abs(total) >= reach))


def interval_test(difference: float, interval: Interval) -> float:
    """The p-value that an interval implies, for values that do not all come in pairs."""
    margin = difference - interval[0] if difference > 0 else interval[1] - difference
    return _two_sided(Z * difference / margin) if margin else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them is at most the level."""
    adjusted = list(p_values)
    highest = 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = adjusted[place] = min(1.0, max(highest, (len(p_values) - rank) * p_values[place]))
    return adjusted


def _totals(steps: list[int]) -> dict[int, float] | None:
    """The chance of each total over all choices of sign, or None if that takes too long."""
    totals, work = {0: 1.0}, 0
    for step in sorted(map(abs, steps)):
        if (work := work + len(totals)) > MAX_WORK:
            return None
        following: defaultdict[int, float] = defaultdict(float)
        for total, chance in totals.items():
            following[total + step] += chance / 2
            following[total - step] += chance / 2
        totals = following
    return totals


def _two_sided(z: float) -> float:
    return erfc(abs(z) / sqrt(2))
