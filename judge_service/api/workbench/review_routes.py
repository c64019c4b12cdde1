"""The routes of the review page, which only `judge-service review` serves."""

from math import ceil
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, Field

from judge_service.api.problems import ProblemError
from judge_service.calibration.calibrate import FEW_LABELS, Calibration, calibrate_runs
from judge_service.calibration.labels import LabelsFile, id_text
from judge_service.calibration.review import Listed, Review, Shown, Use
from judge_service.errors import GradingError
from judge_service.execution import loop
from judge_service.report.summary import Interval, Mean
from judge_service.result import Share

ENOUGH_MARGIN = 0.05  # More labels are advised until the corrected mean is known this closely.

router = APIRouter(prefix="/v1/workbench/review", include_in_schema=False)


class Overview(BaseModel):
    rubric: str
    labels_file: str
    rubric_file: str | None  # where disagreements are added, if anywhere
    has_images: bool
    drawn: int
    samples: list[Listed]


class Figures(BaseModel):
    """One subject's row of `calibrate`."""

    scale: float  # the rubric's, or 1 for a criterion
    metric: str
    n: int
    agreement: Mean
    scores: Mean
    corrected: Mean


class Progress(BaseModel):
    figures: list[Figures]
    advice: str
    is_enough: bool = False
    left_out: int = 0
    revised: int = 0


class NewLabel(BaseModel):
    subject: str
    value: Share
    previous: float | None
    by_hand: bool = False


class Addition(BaseModel):
    subject: str
    use: Use
    reason: str = Field("", max_length=2000)


def _review(request: Request) -> Review:
    review: Review = request.app.state.review
    return review


Reviewed = Annotated[Review, Depends(_review)]


@router.get("")
def overview(review: Reviewed) -> Overview:
    rubric, first = review.rubric, review.results[0]
    return Overview(
        rubric=first.rubric,
        labels_file=str(review.store.path),
        rubric_file=str(rubric.source) if rubric and rubric.is_editable else None,
        has_images=review.images is not None,
        drawn=len(review.drawn),
        samples=review.listed(review.labels()),
    )


@router.get("/find")
def find(review: Reviewed, id: str, attempt: int = 0) -> Shown:
    return review.show(review.find(id, attempt))


@router.get("/samples/{index}")
def sample(review: Reviewed, index: int) -> Shown:
    return review.show(index)


@router.get("/samples/{index}/images")
def images(review: Reviewed, index: int) -> list[str]:
    """The sample's images as the judge was sent them, in data URIs."""
    if review.images is None:
        return []
    sources = review.images.sources.get(review.show(index).id, [])
    try:
        return [image.data_uri for image in loop.run(review.images.access.load(sources))]
    except GradingError as error:
        raise ProblemError(422, error.problem) from None


@router.post("/samples/{index}/label")
def label(review: Reviewed, index: int, given: NewLabel) -> Shown:
    try:
        return review.label(index, given.subject, given.value, given.previous, given.by_hand)
    except OSError as error:
        raise _not_saved(error) from None


@router.post("/samples/{index}/rubric")
def add_to_rubric(review: Reviewed, index: int, given: Addition) -> Shown:
    try:
        return review.add_to_rubric(index, given.subject, given.use, given.reason)
    except OSError as error:
        raise _not_saved(error) from None


def _not_saved(error: OSError) -> ProblemError:
    hint = "close any program that holds the file, check the disk, and try again"
    return ProblemError(503, f"this was not saved ({error.strerror}); {hint}")


@router.get("/progress")
def progress(review: Reviewed) -> Progress:
    """What `calibrate` says of the labels so far."""
    labels = review.labels()
    rows, left_out = review.finished_rows(labels), sum(bool(each.picked) for each in review.listed(labels))
    counted = [row for row in rows if id_text(row[1].get("label")) and not LabelsFile([row]).picked]
    if not counted:
        return Progress(
            figures=[],
            advice=f"Label at least {min(FEW_LABELS, len(review.cards))} samples.",
            left_out=left_out,
        )
    found = calibrate_runs([("run", review.results)], rows).calibrations
    leading = found[0] if found[0].metric == "score" else max(found, key=_labels_needed)
    scale, more = review.results[0].setup.scale, _labels_needed(leading)
    if leading.metric == "score":  # Under `requires`, some scores have nothing to label.
        more = min(more, len(review.cards) - leading.n)
    return Progress(
        figures=[_figures(each, scale) for each in found],
        advice=_advice(leading, more, _figures(leading, scale).scale),
        is_enough=not more,
        left_out=left_out,
        revised=sum(bool(id_text(cells.get("revised"))) for _, cells in counted),
    )


def _figures(found: Calibration, scale: float) -> Figures:
    return Figures(
        scale=1 if "." in found.metric else scale,
        metric=found.metric,
        n=found.n,
        agreement=Mean(mean=found.agreement, ci95=found.agreement_ci95, n=found.n),
        scores=found.scores,
        corrected=found.corrected or found.labels,
    )


def _margin(interval: Interval | None) -> float:
    return (interval[1] - interval[0]) / 2 if interval else 0.5


def _labels_needed(found: Calibration) -> int:
    """An estimate of how many more labels would settle the corrected mean.

    The labels' share of its variance falls as 1 over their number. The rest is the run's own, which no label
    removes, so the margin aimed at is never much under the run's.
    """
    unlabelled = found.scores.n - found.n
    if found.corrected is None or found.n < FEW_LABELS:
        return min(unlabelled, FEW_LABELS - found.n) if found.corrected else 0
    margin, floor = _margin(found.corrected.ci95), _margin(found.scores.ci95)
    aim = max(ENOUGH_MARGIN, 1.25 * floor)
    return min(unlabelled, max(0, ceil(found.n * (margin**2 - aim**2) / (aim**2 - floor**2))))


def _advice(found: Calibration, more: int, scale: float) -> str:
    if found.corrected is None:
        return "Every sample has a label, so no more are needed."
    if found.n < FEW_LABELS:
        return f"More labels are needed: at least {more:,} more, before the figures say much."
    known = f"the corrected mean of {found.metric} is known to ±{_margin(found.corrected.ci95) * scale:.2g}"
    if more:
        return f"More labels are needed: {known}, and about {more:,} more would settle it."
    return f"You have enough labels: {known}."
