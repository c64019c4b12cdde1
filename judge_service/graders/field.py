"""The field grader: a number that the sample brings, such as its latency or a reward model's score."""

from collections.abc import Iterator
from math import isfinite

from pydantic import Field

from judge_service.errors import GradingError
from judge_service.graders.base import Context, Grader, Need
from judge_service.graders.fields import is_blank
from judge_service.result import Evidence, MetricResult
from judge_service.sample import Sample, dig
from judge_service.spec import Conflicts, Text


class FieldGrader(Grader):
    """Scale a number in the sample's metadata to 0 to 1."""

    name: Text = Field(description="The field, such as `latency` or `metadata.usage.tokens`.")
    min: float = Field(0, description="The low end of its scale. A lower number counts as this.")
    max: float = Field(1, description="The high end of its scale. A higher number counts as this.")
    lower_is_better: bool = Field(False, description="Give 1 at `min`, and 0 at `max`.")

    def _check_ends(self) -> Conflicts:
        if self.min >= self.max:
            yield ("max",), "this is not above `min`; to reward low numbers, add `lower_is_better: true`"

    @property
    def _path(self) -> str:
        return self.name.removeprefix("metadata.")

    def needs(self) -> Iterator[Need]:
        yield Need(f"metadata.{self._path}")

    def evaluate(self, sample: Sample, context: Context) -> MetricResult:
        if is_blank(given := dig(sample.metadata, self._path)):
            option = f"{{map=metadata.{self._path}=COLUMN}}"
            hint = f"add it, or if its column was read as another field, give {option}"
            raise GradingError("bad_sample", f'the sample has no "metadata.{self._path}"', hint)
        try:
            number = float(given)  # A table holds its numbers as text.
        except (TypeError, ValueError, OverflowError):
            number = float("nan")
        if not isfinite(number):
            problem = f'"{self._path}" is {given!r:.60}, which is not a number'
            raise GradingError("bad_sample", problem, "write it in digits, with a decimal point and no unit")
        share = min(1.0, max(0.0, (number - self.min) / (self.max - self.min)))
        return MetricResult(
            value=1 - share if self.lower_is_better else share,
            reason=f"{self._path} is {number:g}, on a scale from {self.min:g} to {self.max:g}",
            evidence=Evidence(rule="field"),
        )
