"""The difference between two runs' values, on the questions that both scored."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

from pydantic import BaseModel, Field

from judge_service.report.columns import Column, Term, as_shares, is_uneven, total, total_interval
from judge_service.report.model import Interval
from judge_service.report.scores import Scores
from judge_service.report.significance import interval_test, sign_flip_test

LEVEL = 0.05


class Difference(BaseModel):
    """The run less the baseline."""

    n: int = Field(description="Paired questions.")
    baseline_mean: float
    run_mean: float
    difference: float
    ci95: Interval
    p_value: float = Field(description="Corrected by Holm's method where there are several runs or groups.")
    p_uncorrected: float

    @property
    def significant(self) -> bool:
        return self.p_value < LEVEL


class Side:
    """One run's values in one group or in all: for each metric, the mean of each question."""

    def __init__(self, scores: Scores, repeated: Set[int]) -> None:
        self.weights = {name: weight for name, weight in scores.weights.items() if weight}
        self.values = {
            name: dict(each.by_question(repeated).pairs()) for name, each in scores.columns.items()
        }
        self.scored = {key for name in self.weights for key in self.values[name]}
        for name in self.weights:
            self.scored -= {key for key in scores.failed[name] if key not in self.values[name]}

    def terms(self, weights: Mapping[str, float], keys: list[int]) -> list[Term]:
        return as_shares((weight, _pick(self.values[name], keys)) for name, weight in weights.items())


def score_difference(baseline: Side, run: Side) -> Difference | None:
    keys = list(baseline.scored & run.scored)
    return _difference(baseline.terms(baseline.weights, keys), run.terms(run.weights, keys), len(keys))


def metric_difference(baseline: Side, run: Side, name: str) -> Difference | None:
    keys = list(baseline.values[name].keys() & run.values[name].keys())
    return _difference(baseline.terms({name: 1}, keys), run.terms({name: 1}, keys), len(keys))


def _pick(values: dict[int, float], keys: Iterable[int]) -> Column:
    return Column((key, values[key]) for key in keys if key in values)


def _difference(before: list[Term], after: list[Term], n: int) -> Difference | None:
    if not n:
        return None
    terms = after + [(-weight, column) for weight, column in before]
    difference, interval = total(after) - total(before), total_interval(terms)
    in_pairs = [(weight, each.keys) for weight, each in before] == [
        (weight, each.keys) for weight, each in after
    ]
    if in_pairs or not is_uneven(terms):
        p_value = sign_flip_test(_gaps(terms))
    else:
        p_value = interval_test(difference, interval)
    return Difference(
        n=n,
        baseline_mean=total(before),
        run_mean=total(after),
        difference=difference,
        ci95=interval,
        p_value=p_value,
        p_uncorrected=p_value,
    )


def _gaps(terms: list[Term]) -> Iterable[float]:
    """Each question's part of the difference."""
    gaps: defaultdict[int, float] = defaultdict(float)
    for weight, column in terms:
        for key, value in column.pairs():
            gaps[key] += weight * value / len(column)
    return gaps.values()
