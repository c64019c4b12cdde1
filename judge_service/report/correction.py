"""A run's mean corrected for the bias that labels on part of it show: prediction-powered inference."""

from collections import Counter
from statistics import fmean

from judge_service.report.columns import Column, Estimate, add_up, find_repeated
from judge_service.report.intervals import score_interval, unit, units
from judge_service.report.model import Mean


def label_mean(run: Column, labelled: Column, least: float = 0) -> Estimate:
    """What the mean over the run's questions would be, if every sample had a value as `labelled` has.

    A draw of samples meets a question with many attempts more often, so each question
    counts by the share of its attempts that were drawn.
    """
    drawn = Counter(labelled.keys)
    attempts = Counter(key for key in run.keys if key in drawn)
    questions = labelled.by_question(find_repeated(labelled.keys))
    weights = [drawn[key] / attempts[key] for key in questions.keys]
    mean, usual = fmean(questions.values, weights), fmean(weights)
    pulls = (weight / usual * (value - mean) for weight, value in zip(weights, questions.values, strict=True))
    column = Column((key, mean + pull) for key, pull in zip(questions.keys, pulls, strict=True))
    return Estimate(column, score_interval(questions.values, least, 1, weights))


def corrected_mean(run: Column, bias: Estimate) -> Mean:
    """The run's mean less the bias, with the doubt of both."""
    questions = run.by_question(find_repeated(run.keys))
    scores = Estimate(questions, score_interval(questions.values))
    low, high = bias.interval
    cure = Estimate(Column((key, -value) for key, value in bias.column.pairs()), (-high, -low))
    mean = questions.mean() - bias.column.mean()
    return Mean(mean=unit(mean), ci95=units(add_up([scores, cure])), n=len(run))
