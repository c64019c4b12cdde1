"""Counting errors by their kind."""

from judge_service.errors import ErrorKind
from judge_service.report.model import ErrorCount
from judge_service.result import MetricResult, Result
from judge_service.sample import Id


class ErrorTally:
    def __init__(self) -> None:
        self._kinds: dict[ErrorKind, ErrorCount] = {}

    def add(self, id_: Id, failed: Result | MetricResult) -> None:
        first = ErrorCount(count=0, first_id=id_, first_reason=failed.reason or "")
        self._kinds.setdefault(failed.kind or "bad_sample", first).count += 1

    def report(self) -> dict[ErrorKind, ErrorCount]:
        """The most common first."""
        return dict(sorted(self._kinds.items(), key=lambda item: -item[1].count))
