"""What every grader is."""

from collections.abc import Coroutine
from typing import Any, Protocol

from judge_service.result import MetricResult, Usage
from judge_service.sample import Sample

Pending = Coroutine[Any, Any, MetricResult]


class Grader(Protocol):
    def grade(self, sample: Sample, usage: Usage) -> MetricResult | Pending:
        """Score one metric of one sample, adding what it costs to `usage`, or raise `GradingError`.

        What needs no waiting is returned at once, since an event loop would cost more than the grading.
        Work for a judge or a worker is returned as a coroutine, which runs on the background loop.
        """
