"""The base class of every grader."""

import json
from abc import abstractmethod
from collections.abc import Collection, Coroutine, Iterator, Mapping
from typing import Any, NamedTuple

from judge_service.judge import ImageAccess, Panel
from judge_service.judge.criterion import Criterion
from judge_service.result import MetricResult, Traits, Usage
from judge_service.sample import Sample
from judge_service.spec import Part

Pending = Coroutine[Any, Any, MetricResult]


class Context(NamedTuple):
    """What a grader may use while it scores one sample.

    Attributes:
        panel: The judges.
        images: Where images may be loaded from, or None if the text is to be judged alone.
        usage: The sample's calls and cost, to which the panel adds.
    """

    panel: Panel
    images: ImageAccess | None
    usage: Usage


class Need(NamedTuple):
    """A field of the sample that a grader reads. A `meaning` replaces the field's usual description."""

    field: str
    meaning: str | None = None
    optional: bool = False


class Grader(Part):
    """One way to grade. Its fields are the keys that a rubric gives it. Only `evaluate` has no default."""

    @abstractmethod
    def evaluate(self, sample: Sample, context: Context) -> MetricResult | Pending:
        """Score one sample, or raise `GradingError`.

        What needs no waiting is returned at once, since an event loop would cost more than the grading.
        Work for a judge or a worker is returned as a coroutine, which runs on the background loop.
        """

    @property
    def traits(self) -> Traits:
        """What kind of grader it is. All other code goes by this, and each result stores it."""
        return Traits()

    def needs(self) -> Iterator[Need]:
        """The fields of a sample that it reads."""
        yield Need("output")

    def describe(self) -> Iterator[str]:
        """What it does, as lines for `rubric show`. By default, its docstring's first line and its keys."""
        summary = (type(self).__doc__ or "").strip().partition("\n")[0]
        given = self.model_dump(mode="json", exclude_defaults=True)
        yield f"{summary} {json.dumps(given, ensure_ascii=False) if given else ''}".strip()

    def questions(self, sample: Sample | None = None) -> Mapping[str, Criterion]:
        """What it asks a judge about every sample, and given a `sample`, also what that one adds.

        Raises:
            GradingError: The sample's own criteria cannot be read.
        """
        return {}

    def criterion_names(self) -> Collection[str]:
        """The criteria that each of its results has, for a rubric's examples to name."""
        return self.questions().keys()
