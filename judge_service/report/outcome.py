"""Whether one sample was right."""

from typing import NamedTuple

from judge_service.result import ANSWER_GRADERS, Result, Setup


class Outcome(NamedTuple):
    value: float
    right: bool
    answer: str | None


def answer_metric(setup: Setup) -> str | None:
    """The first weighted metric that checks an answer against the target."""
    for name, metric in setup.metrics.items():
        if metric.weight and metric.grader in ANSWER_GRADERS:
            return name
    return None


def outcome_of(result: Result, checked_by: str | None) -> Outcome | None:
    """Right means full marks on the metric `checked_by`; without it, a score that reaches the pass mark."""
    if result.score is None:
        return None
    if checked_by and (metric := result.metrics[checked_by]).value is not None:
        # A panel that is asked to compare an answer decides by its majority.
        judged = metric.evidence and metric.evidence.comparison and metric.evidence.verdicts
        return Outcome(metric.value, metric.value > 0.5 if judged else metric.value == 1, metric.answer)
    return Outcome(result.score, passes(result.score, result.setup.pass_mark), None)


def passes(value: float, mark: float) -> bool:
    """A value that misses the mark only by floating-point rounding reaches it."""
    return value >= mark - 1e-12
