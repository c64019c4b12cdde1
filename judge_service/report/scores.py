"""The metrics' values over some results, a whole run or one group, and the score that they make."""

from array import array
from collections import defaultdict
from collections.abc import Set

from judge_service.report.columns import Column, Term, as_shares, total, total_interval
from judge_service.report.intervals import unit, units
from judge_service.report.model import Group, Mean
from judge_service.result import Result, Setup, weighted_mean


class Scores:
    def __init__(self, setup: Setup) -> None:
        self.weights = {name: metric.weight for name, metric in setup.metrics.items()}
        self.columns = {name: Column() for name in setup.metrics}
        self.failed: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
        self.scored = self.errors = self.wrong = 0

    def add(self, key: int, result: Result, right: bool) -> None:
        if result.status == "scored":
            self.scored += 1
            self.wrong += not right
        elif result.status == "error":
            self.errors += 1
        for name, metric in result.metrics.items():
            if metric.value is not None:
                self.columns[name].add(key, metric.value)
            elif metric.status == "error":
                self.failed[name].append(key)

    def terms(self, repeated: Set[int]) -> list[Term]:
        return as_shares(
            (weight, self.columns[name].by_question(repeated)) for name, weight in self.weights.items()
        )

    def score(self, repeated: Set[int]) -> Mean:
        if not self.scored or not (terms := self.terms(repeated)):
            return Mean()
        return Mean(mean=unit(total(terms)), ci95=units(total_interval(terms)), n=self.scored)

    def score_if(self, value: float, unused: Set[str], repeated: Set[int], missing: int = 0) -> float | None:
        """The score if each error, and each of `missing` more questions, were `value`."""
        means = []
        for name in self.weights.keys() - unused:
            column = self.columns[name].filled(self.failed[name], value).by_question(repeated)
            if column := column.filled(range(missing), value):
                means.append((column.mean(), self.weights[name]))
        return weighted_mean(means)

    def as_group(self, repeated: Set[int]) -> Group:
        return Group(
            **dict(self.score(repeated)),
            wrong=self.wrong,
            wrong_rate=self.wrong / self.scored if self.scored else None,
            errors=self.errors,
            metrics={name: column.summary(repeated) for name, column in self.columns.items()},
        )
