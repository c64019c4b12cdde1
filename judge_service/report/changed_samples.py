"""The samples, metrics and criteria whose values moved between two runs."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import NamedTuple

from pydantic import BaseModel, Field

from judge_service.report.display import Scale, shorten
from judge_service.result import MetricResult, Omittable, Result
from judge_service.sample import Id

_ROUNDING = 1e-9


class Move(BaseModel):
    """A value in the baseline and in the run. It is null where it is an error or was skipped."""

    before: float | None
    after: float | None

    @property
    def size(self) -> float:
        """The run less the baseline, with no value as 0."""
        return (self.after or 0) - (self.before or 0)

    def describe(self, scale: Scale) -> str:
        """Write it as `0.500 to 1.000`."""
        return " to ".join("no score" if end is None else scale.number(end) for end in self.ends)

    @property
    def ends(self) -> tuple[float | None, float | None]:
        return self.before, self.after


class PartMove(Move):
    """A metric, or a criterion as `METRIC.criterion`. A criterion's values are never inverted."""

    name: str
    ask: Omittable[str] = Field(None, description="The criterion's text, if it came from the sample.")
    answers: Omittable[tuple[str | None, str | None]] = None
    reason: Omittable[str] = Field(None, description="The run's reason for its value.")


class Change(Move):
    """A sample whose score, or any metric or criterion, moved."""

    id: Id
    attempt: int
    same_output: bool = Field(description="If so, the scoring changed and the model's reply did not.")
    parts: list[PartMove]


class ChangedSample(NamedTuple):
    """A change, with the two results that the page shows side by side."""

    change: Change
    before: Result
    after: Result


def has_moved(before: float | None, after: float | None) -> bool:
    """Whether two values differ by more than rounding, or only one of them exists."""
    if before is None or after is None:
        return before is not after
    return abs(after - before) > _ROUNDING


def find_change(before: Result, after: Result) -> ChangedSample | None:
    """Return what moved between two results of one sample, or None if nothing did."""
    parts = [
        part
        for name, metric in before.metrics.items()
        if name in after.metrics
        for part in _moved_parts(name, metric, after.metrics[name])
    ]
    if not parts and not has_moved(before.score, after.score):
        return None
    change = Change(
        id=after.id,
        attempt=after.attempt,
        before=before.score,
        after=after.score,
        same_output=before.sample.output == after.sample.output,
        parts=parts,
    )
    return ChangedSample(change, before, after)


def change_lines(change: Change, scale: Scale) -> Iterator[str]:
    """Yield a line for the sample, and one for each metric and criterion that moved."""
    attempt = f", attempt {change.attempt}" if change.attempt else ""
    same = " (same output)" if change.same_output else ""
    yield f"  id {shorten(change.id, 200)}{attempt}: {change.describe(scale)}{same}"
    for part in change.parts:
        name = shorten(part.name) + (f' "{shorten(part.ask)}"' if part.ask else "")
        notes = [f"{name}: {part.describe(scale)}"]
        if part.answers:
            notes.append(
                ", then ".join(
                    f'"{shorten(answer, 30)}"' if answer else "no answer" for answer in part.answers
                )
            )
        if part.reason:
            notes.append(shorten(part.reason, 120))
        yield "    " + "; ".join(notes)


def _moved_parts(name: str, before: MetricResult, after: MetricResult) -> Iterator[PartMove]:
    if has_moved(before.value, after.value):
        answers = (before.answer, after.answer) if before.answer or after.answer else None
        yield PartMove(
            name=name, before=before.value, after=after.value, answers=answers, reason=after.reason
        )
    for key, old in (before.criteria or {}).items():
        new = (after.criteria or {}).get(key)
        # A sample's own criteria are named by position, so the same name may be another question.
        if new and new.ask == old.ask and has_moved(old.value, new.value):
            yield PartMove(
                name=f"{name}.{key}", before=old.value, after=new.value, ask=new.ask, reason=new.reason
            )


class ResultSpool:
    """One run's results in a temporary file, by question and attempt. In memory they would take gigabytes."""

    def __init__(self) -> None:
        self.offsets: dict[tuple[int, int], int] = {}
        self._file = TemporaryFile()  # noqa: SIM115

    def add(self, key: tuple[int, int], result: Result) -> None:
        self.offsets[key] = self._file.tell()
        self._file.write(result.model_dump_json().encode() + b"\n")

    def __getitem__(self, key: tuple[int, int]) -> Result:
        self._file.seek(self.offsets[key])
        return Result.model_validate_json(self._file.readline())


class ChangedSamples:
    """The samples that moved between two runs, in the baseline's order. Each pass reads them anew."""

    def __init__(self, before: ResultSpool, after: ResultSpool) -> None:
        self._before, self._after = before, after

    def __iter__(self) -> Iterator[ChangedSample]:
        shared = (key for key in self._before.offsets if key in self._after.offsets)
        return filter(None, (find_change(self._before[key], self._after[key]) for key in shared))
