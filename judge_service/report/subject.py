"""What a label is about: a result's score, one metric, or one criterion."""

from judge_service.errors import InputError, suggest
from judge_service.result import CriterionResult, MetricResult, Result


class Subject:
    def __init__(self, name: str | None) -> None:
        self._name = name
        self._metric, _, self._criterion = (name or "").partition(".")
        self._known: dict[str, None] = {}
        self.pass_mark = 0.5

    def value(self, result: Result) -> float | None:
        if not self._criterion:
            self.pass_mark = result.setup.pass_mark
        if not self._name:
            return result.score
        for name, metric in result.metrics.items():
            self._known |= dict.fromkeys([name, *(f"{name}.{key}" for key in metric.criteria or ())])
        part = self._part(result)
        return part.value if part else None

    def check_found(self) -> None:
        """Once all results are seen, refuse a name that none of them has."""
        if self._name and self._name not in self._known:
            raise InputError(
                f'--metric: the results have no "{self._name}"; {suggest(self._name, self._known)}'
            )

    def reason(self, result: Result) -> str:
        part = self._part(result)
        if isinstance(part, CriterionResult):
            return part.reason
        metrics = [part] if part else [each for each in result.metrics.values() if each.value is not None]
        return "; ".join(filter(None, map(_explain, metrics)))

    def _part(self, result: Result) -> MetricResult | CriterionResult | None:
        metric = result.metrics.get(self._metric)
        return (metric.criteria or {}).get(self._criterion) if metric and self._criterion else metric


def _explain(metric: MetricResult) -> str:
    if metric.criteria:
        return "; ".join(f"{name}: {criterion.reason}" for name, criterion in metric.criteria.items())
    verdicts = (metric.evidence and metric.evidence.verdicts) or []
    reasons = [metric.reason, *(mark.reason for verdict in verdicts for mark in verdict.marks.values())]
    return "; ".join(filter(None, dict.fromkeys([metric.answer and f'read "{metric.answer}"', *reasons])))
