"""The statistics of calibration: kappa, rank correlation, and the mean corrected by labels."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress, product
from math import hypot, sqrt
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from judge_service.report.intervals import (
    Column,
    Estimate,
    clip,
    clip_interval,
    conversation_key,
    find_repeated,
    sum_interval,
)
from judge_service.report.summary import Interval, Mean

DRAWS = 2000
# A quarter of a made-up pair at each corner of the table allows for what a small sample has not shown.
CORNERS = list(product((0.0, 1.0), repeat=2))
CORNER_WEIGHT = 0.25

# A random draw lies this far from its run about once in a thousand times.
_STANDARD_ERRORS, _UNLIKELY = 3.3, 0.001
_FEW_TO_TELL = 5
_NEARLY_ALL, _UNLIKELY_FOR_FEW = 0.9, 0.01

Floats = NDArray[np.float64]
Figure = tuple[float | None, Interval | None]


def kappa(ones: Sequence[float], others: Sequence[float], keys: Sequence[int]) -> Figure:
    """Cohen's kappa with quadratic weights, which on two levels is the plain one."""
    if len({*ones, *others}) == 1:
        return None, None
    return _Table(ones, others, keys).estimate(_Table.kappa)


def plain_kappa(ones: Sequence[str], others: Sequence[str], keys: Sequence[int]) -> Figure:
    """Cohen's kappa of marks that have no order, so that every disagreement counts the same."""
    # The two commonest marks are numbered 0 and 1, where the made-up pairs of `CORNERS` lie.
    numbers = {name: rank for rank, (name, _) in enumerate(Counter(sorted([*ones, *others])).most_common())}
    if len(numbers) == 1:
        return None, None
    table = _Table([numbers[name] for name in ones], [numbers[name] for name in others], keys)
    return table.estimate(_Table.plain_kappa)


def rank_correlation(ones: Sequence[float], others: Sequence[float], keys: Sequence[int]) -> Figure:
    """Spearman's, with ties given their mean rank."""
    if len(set(ones)) == 1 or len(set(others)) == 1:
        return None, None
    return _Table(ones, others, keys).estimate(_Table.rank_correlation)


class _Table:
    """The distinct pairs, which a Bayesian bootstrap weighs anew for each draw, a question at a time."""

    def __init__(self, ones: Sequence[float], others: Sequence[float], keys: Sequence[int]) -> None:
        pairs = np.array([*zip(ones, others, strict=True), *CORNERS], dtype=float)
        distinct, cells = np.unique(pairs, axis=0, return_inverse=True)
        self._sides: list[Floats] = list(distinct.T)
        self._levels = [np.unique(side, return_inverse=True)[1] for side in self._sides]
        self._cells = cells.ravel()
        numbers: dict[int, int] = {}
        questions = [numbers.setdefault(conversation_key(key), len(numbers)) for key in keys]
        self._questions = np.array([*questions, *range(len(numbers), len(numbers) + len(CORNERS))])
        self._real = np.arange(len(numbers) + len(CORNERS)) < len(numbers)

    def estimate(self, statistic: Callable[["_Table", Floats], float]) -> Figure:
        random = np.random.default_rng(0)
        shapes = np.where(self._real, 1, CORNER_WEIGHT)
        value = statistic(self, self._weigh(self._real.astype(float)))
        low, high = np.quantile(
            [statistic(self, self._weigh(random.gamma(shapes))) for _ in range(DRAWS)], [0.025, 0.975]
        )
        return value, (min(value, float(low)), max(value, float(high)))

    def _weigh(self, by_question: Floats) -> Floats:
        weights = np.bincount(self._cells, by_question[self._questions])
        return np.asarray(weights / weights.sum(), dtype=float)

    def kappa(self, weights: Floats) -> float:
        one, other = self._sides
        by_chance = weights @ one**2 + weights @ other**2 - 2 * (weights @ one) * (weights @ other)
        return float(1 - weights @ (one - other) ** 2 / by_chance)

    def plain_kappa(self, weights: Floats) -> float:
        one, other = self._sides
        by_chance = weights @ np.not_equal.outer(one, other) @ weights
        return float(1 - weights @ (one != other) / by_chance)

    def rank_correlation(self, weights: Floats) -> float:
        ranks = []
        for levels in self._levels:
            mass = np.bincount(levels, weights)
            ranks.append((mass.cumsum() - mass / 2)[levels] - 0.5)
        one, other = ranks
        return float(
            np.clip(weights @ (one * other) / np.sqrt((weights @ one**2) * (weights @ other**2)), -1, 1)
        )


def label_mean(run: Column, labelled: Column, least: float = 0, most: float = 1) -> Estimate:
    """Estimate the mean over the run's questions of a value that only some samples have.

    Args:
        run: A value for every sample of the run, which tells each question's attempts and weight.
        labelled: The value of each labelled sample.
        least: The lowest value to allow for, unless a lower one was seen.
        most: The highest value to allow for, unless a higher one was seen.
    """
    questions, weights = _by_question(run, labelled)
    mean, usual = fmean(questions.values, weights), fmean(weights)
    pulls = (weight / usual * (value - mean) for weight, value in zip(weights, questions.values, strict=True))
    column = Column((key, mean + pull) for key, pull in zip(questions.keys, pulls, strict=True))
    weighted = Column(zip(questions.keys, questions.values, weights, strict=True))
    return Estimate(column, weighted.interval(least, most))


def corrected_mean(run: Column, labels: Column, scores: Column) -> Mean:
    """Estimate the mean that labels on the whole run would give, by PPI++.

    The labels' mean is moved by how far the labelled samples' scores lie from the run's, times a slope
    that is 0 where the scores say nothing about the labels. This is the estimate of Angelopoulos, Duchi
    and Zrnic (arXiv:2311.01453), written over all of the scores in place of the unlabelled ones.

    Args:
        run: Every sample's score, of which some have no label.
        labels: The labels.
        scores: The labelled samples' scores, in the same order.
    """
    alone = label_mean(run, labels)
    middle = alone.column.mean()
    labelled = len(set(map(conversation_key, labels.keys)))
    if labelled < 3 or not (slope := _slope(run, labels, scores)):
        return Mean(mean=clip(middle), ci95=clip_interval(alone.interval), n=len(run))
    centre, questions = label_mean(run, scores).column.mean(), run.by_question(find_repeated(run.keys))
    low, high = (slope * (end - centre) for end in questions.interval())
    shifts = Column((key, slope * (value - centre), weight) for key, value, weight in questions.rows())
    # The slope was fitted to these labels, so their residuals are smaller than new ones would be.
    stretch = sqrt((labelled + 1) / (labelled - 2))
    pairs = zip(labels.keys, labels.values, scores.values, strict=True)
    residuals = Column(
        (key, middle + stretch * (label - middle - slope * (score - centre))) for key, label, score in pairs
    )
    # A few labels may not yet have met a low label with a high score, or the reverse.
    reach = slope * float(np.std(run.values)) / 2
    rest = label_mean(run, residuals, min(0, min(labels.values) - reach), max(1, max(labels.values) + reach))
    interval = sum_interval([Estimate(shifts, (low, high)), rest])
    return Mean(mean=clip(middle + shifts.mean()), ci95=clip_interval(interval), n=len(run))


def why_not_random(run: Column, labels: Column, scores: Column) -> str | None:
    """Say what shows that the labelled samples are no random draw from the run, if anything plainly does."""
    questions, drawn = (column.by_question(find_repeated(column.keys)) for column in (run, scores))
    size, mean = len(set(map(conversation_key, drawn.keys))), fmean(questions.values)
    unlabelled_share = 1 - len(scores) / len(run)
    error = float(np.std(run.values)) * sqrt(unlabelled_share / size)
    if size >= _FEW_TO_TELL and abs(fmean(drawn.values) - mean) > _STANDARD_ERRORS * error + 1e-9:
        return f"the labelled samples score {fmean(drawn.values):.2f}, but the whole run {mean:.2f}"
    # Labels that all say one thing come from a filter, such as users' thumbs-down, if the run often differs.
    if len(given := set(labels.values)) == 1 and (label := given.pop()) in (0, 1):
        chance = (mean if label else 1 - mean) ** size
        if size >= _FEW_TO_TELL and chance < _UNLIKELY:
            return f"every label is {label:g}, though the run scores {mean:.2f}"
    # Users' feedback may also hold a few labels of the other kind. It still counts as filtered if the run
    # mostly says the opposite, since the judge would otherwise be wrong on most samples.
    for label, in_run in ((0, 1 - mean), (1, mean)):
        share = labels.values.count(label) / len(labels)
        if share >= _NEARLY_ALL and in_run < 1 / 3 and in_run ** (share * size) < _UNLIKELY_FOR_FEW:
            return f"{share:.0%} of the labels are {label}, though the run scores {mean:.2f}"
    return None


def part_to_label(run: Column, has_marks: Sequence[bool]) -> Column:
    """Return the samples that have something to label. A question counts by its share of them."""
    if all(has_marks):
        return run
    rows = list(compress(run.rows(), has_marks))
    attempts, kept = Counter(run.keys), Counter(key for key, _, _ in rows)
    return Column((key, value, weight * kept[key] / attempts[key]) for key, value, weight in rows)


def whole_mean(run: Column, has_marks: Sequence[bool], part: Mean) -> Mean:
    """Extend an estimate for `part_to_label` to the run, whose other samples keep their scores."""
    if all(has_marks) or part.mean is None or part.ci95 is None:
        return part
    rows, repeated = list(zip(run.rows(), has_marks, strict=True)), find_repeated(run.keys)
    filled = Column((key, part.mean if has else value, weight) for (key, value, weight), has in rows)
    size = Column((key, has, weight) for (key, _, weight), has in rows).by_question(repeated).mean()
    filled = filled.by_question(repeated)
    mean, ends = filled.mean(), zip(filled.interval(), part.ci95, strict=True)
    # Which samples have marks, and what their labels are, are separate chances.
    below, above = (hypot(end - mean, size * (own - part.mean)) for end, own in ends)
    return Mean(mean=clip(mean), ci95=clip_interval((mean - below, mean + above)), n=part.n)


def _slope(run: Column, labels: Column, scores: Column) -> float:
    """PPI++'s weight, which is at most 1, times all samples over the unlabelled ones."""
    (given, weights), (scored, _) = _by_question(run, labels), _by_question(run, scores)
    moments = np.cov(given.values, scored.values, aweights=weights, ddof=0)
    # With attempts, a labelled question averages only some of them, so it varies more than the run's do.
    variance = moments[1, 1] if find_repeated(run.keys) else np.cov(run.values, aweights=run.weights)
    if variance < 1e-12:
        return 0
    return float(np.clip(moments[0, 1] / variance, 0, len(run) / (len(run) - len(labels))))


def _by_question(run: Column, labelled: Column) -> tuple[Column, list[float]]:
    """Each labelled question's mean and weight.

    A draw of samples meets a question with many attempts more often, so each question
    counts by the share of its attempts that were drawn.
    """
    drawn = Counter(labelled.keys)
    asked = Column(row for row in run.rows() if row[0] in drawn)
    attempts = Counter(asked.keys)
    weights = {key: weight for key, _, weight in asked.by_question(find_repeated(asked.keys)).rows()}
    questions = labelled.by_question(find_repeated(labelled.keys))
    return questions, [weights[key] * drawn[key] / attempts[key] for key in questions.keys]
