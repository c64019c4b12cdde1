"""The routes of the review page, which only `judge-service review` serves."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, Field

from judge_service.api.problems import ProblemError
from judge_service.calibration.progress import Progress, progress_of
from judge_service.calibration.review import Listed, Review, Shown, Use
from judge_service.errors import GradingError
from judge_service.execution import loop
from judge_service.result import Share
from judge_service.web.run_images import data_uris

router = APIRouter(prefix="/v1/workbench/review", include_in_schema=False)


class Overview(BaseModel):
    rubric: str
    labels_file: str
    rubric_files: list[str]  # Where disagreements can be added. With several, the user is asked which.
    has_images: bool
    drawn: int
    samples: list[Listed]


class NewLabel(BaseModel):
    subject: str
    value: Share | str | None  # A text is the name of a mark.
    note: str | None = Field(None, max_length=2000)
    token: str | None = None
    previous: float | str | None
    by_hand: bool = False


class Addition(BaseModel):
    subject: str
    use: Use
    reason: str = Field("", max_length=2000)
    file: str | None = None
    token: str | None = None


def _review(request: Request) -> Review:
    review: Review = request.app.state.review
    return review


Reviewed = Annotated[Review, Depends(_review)]


@router.get("")
def overview(review: Reviewed) -> Overview:
    return Overview(
        rubric=review.results[0].rubric,
        labels_file=str(review.store.path),
        rubric_files=[str(found.source) for found in review.rubrics if found.is_editable],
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
    result = review.results[review.show(index).index]
    if not (sources := review.images.sources_of(result)) and result.images:
        raise ProblemError(422, "this sample had images, but its row was not found in the file of --outputs")
    try:
        return loop.run(data_uris(review.images.access, sources))
    except GradingError as error:
        raise ProblemError(422, error.problem) from None


@router.post("/samples/{index}/label")
def label(review: Reviewed, index: int, given: NewLabel) -> Shown:
    if given.token is not None:
        review.check_token(index, given.token)
    try:
        return review.label(index, given.subject, given.value, given.previous, given.by_hand, given.note)
    except OSError as error:
        raise _not_saved(error) from None


@router.post("/samples/{index}/rubric")
def add_to_rubric(review: Reviewed, index: int, given: Addition) -> Shown:
    if given.token is not None:
        review.check_token(index, given.token)
    try:
        return review.add_to_rubric(index, given.subject, given.use, given.reason, given.file)
    except OSError as error:
        raise _not_saved(error) from None


def _not_saved(error: OSError) -> ProblemError:
    hint = "close any program that holds the file, check the disk, and try again"
    return ProblemError(503, f"this was not saved ({error.strerror}); {hint}")


@router.get("/progress")
def progress(review: Reviewed) -> Progress:
    return progress_of(review)
