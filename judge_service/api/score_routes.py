"""Scoring one sample or a batch while the caller waits, within the service's limits."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import (
    BaseModel,
    Field,
    FiniteFloat,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from judge_service.api import schemas
from judge_service.api.json_body import JsonRoute
from judge_service.api.middleware import SMALL_BYTES
from judge_service.api.problems import ProblemError, documented, failed
from judge_service.api.request_work import in_thread, while_connected
from judge_service.api.schemas import BatchRequest, ScoreRequest, ScoringOptions, StrictModel
from judge_service.api.service import Service, service_of
from judge_service.attempts import Attempt, Row, number_attempts, settle_rows
from judge_service.errors import InputError
from judge_service.report import Report, summarize
from judge_service.result import Result
from judge_service.reward import Reward, Score, reward_of
from judge_service.sample import Gap, Sample, parse_sample
from judge_service.scorer import Scorer
from judge_service.spec import split_names

Settle = Callable[[Sequence[Row]], list[Row]]

router = APIRouter(tags=["Scoring"])


class Batch(BaseModel):
    results: list[Result]
    report: Report


# This subclass gives `Score` another name in the OpenAPI document, because a report has a `Score` too.
class SampleScore(Score):
    """A sample's score. Only one that has none has the other fields."""


class Scores(BaseModel):
    scores: list[SampleScore]


class Judges(BaseModel):
    default: str | None
    judges: list[str]


async def score(
    request: Request, body: Annotated[ScoreRequest, Body(openapi_examples=schemas.SCORE_EXAMPLES)]
) -> Response:
    """Score one sample. A failure is never a zero: a bad sample gets 422, and a failed judge 502."""
    scorer = await _scorer(request, body)
    result = await score_one(request, scorer, body.sample)
    if result.status == "error":
        raise failed(result)
    return Response(result.model_dump_json(), media_type="application/json")


router.add_api_route(
    "/v1/score",
    score,
    methods=["POST"],
    response_model=Result,
    responses=documented(404, 413, 422, 429, 502),
    route_class_override=JsonRoute,
)


@router.post("/v1/score/batch", response_model=Batch | Scores, responses=documented(404, 413, 422, 429))
async def score_batch(
    request: Request,
    body: Annotated[BatchRequest, Body(openapi_examples=schemas.BATCH_EXAMPLES)],
    scores_only: Annotated[bool, Query(description="Answer with scores and flags alone.")] = False,
) -> Response:
    """Score samples, in order, and report on them. One that fails gets a result whose status is `error`."""
    check_batch(request, "samples", len(body.samples))
    scorer = await _scorer(request, body)
    # Bare scores do not depend on which rows are one question, so no doubt about ids should stop a trainer.
    settle: Settle = list if scores_only else partial(settle_rows, match_by=body.match_by)
    results = await score_many(request, scorer, body.samples, settle=settle)

    def render() -> str:
        if scores_only:
            return Scores(scores=list(map(SampleScore.of, results))).model_dump_json()
        return Batch(results=results, report=summarize(results)).model_dump_json()

    return Response(await in_thread(request, render), media_type="application/json")


@router.get("/v1/judges")
async def list_judges(request: Request) -> Judges:
    """The names that a request's `judge` may have."""
    panels = service_of(request).panels
    return Judges(default=",".join(panels[None].names) or None, judges=[name for name in panels if name])


class UrlOptions(StrictModel):
    """Options in the URL, for protocols whose bodies have no field for them and cannot say "unscored"."""

    metrics: list[str] = Field([], description="Run only these metrics. Repeat it, or put commas between.")
    judge: str | None = Field(None, description="One of the judges in `GET /v1/judges`.")
    no_images: bool = Field(False, description="Judge the text alone.")
    begins_in_thinking: bool | None = Field(
        None, description="An output is thinking until it closes the tag."
    )
    on_error: FiniteFloat | Literal["raise", "lowest"] = Field(
        "raise", description="For a sample that could not be scored: `raise` fails the request."
    )
    on_bad_output: FiniteFloat | Literal["lowest"] = Field(
        "lowest", description="For an output that can never be scored: `lowest` is the sample's worst score."
    )

    @field_validator("on_error", "on_bad_output", mode="wrap")
    @classmethod
    def _one_mistake(cls, given: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            return validate(given)
        except ValidationError:
            allowed = '"raise" or a number' if info.field_name == "on_error" else "a number"
            raise ValueError(f'give {allowed}, or "lowest"') from None

    async def scorer(self, request: Request, rubric: str) -> Scorer:
        metrics = split_names(names) if (names := ",".join(self.metrics)) else None
        return await service_of(request).scorer(
            rubric, metrics, self.judge, self.no_images, begins_in_thinking=self.begins_in_thinking
        )

    def reward(self, result: Result) -> Reward:
        """The result as a number. Raises `ProblemError` if it has none and `on_error` is "raise"."""
        if (reward := reward_of(Score.of(result), self.on_error, self.on_bad_output)) is None:
            raise failed(result)
        return reward


async def score_one(request: Request, scorer: Scorer, given: object) -> Result:
    """Score one sample. Raise `InputError` if `given` is not a valid sample, or may not be scored here."""
    service = service_of(request)
    with service.queue(scorer):
        if len(await request.body()) >= SMALL_BYTES:
            sample = await in_thread(request, _admit_one, service, scorer, given)
            [result] = await while_connected(request, scorer.ascore_many([sample]))
        else:
            result = await while_connected(request, scorer.ascore(_admit_one(service, scorer, given)))
    service.count_results([result])
    return result


async def score_many(
    request: Request, scorer: Scorer, rows: Sequence[Row], *, wait: bool = False, settle: Settle = list
) -> list[Result]:
    """Score a batch, in which a bad sample does not fail the others.

    If the queue is full, the request gets a 429, unless `wait` is set, in which case it waits. `settle`
    decides which rows are one question.
    """
    service = service_of(request)
    queue, size = service.queue(scorer), len(await request.body())

    async def score() -> list[Result]:
        return await scorer.ascore_many(
            await service.in_thread(size, _admit_many, service, scorer, rows, settle)
        )

    async def score_in_turn() -> list[Result]:
        async with queue.wait_for_slot():
            return await score()

    if wait:
        results = await while_connected(request, score_in_turn())
    else:
        with queue:
            results = await while_connected(request, score())
    service.count_results(results)
    return results


def check_batch(request: Request, field: str, length: int) -> None:
    if length > (limit := service_of(request).settings.max_batch_samples):
        raise ProblemError(
            413,
            f"{field}: there are {length:,}, and the limit is {limit:,} (JUDGE_MAX_BATCH_SAMPLES); "
            "send fewer at once, or use /v1/jobs",
        )


async def _scorer(request: Request, body: ScoringOptions) -> Scorer:
    size = len(await request.body())
    making = service_of(request).scorer(
        body.rubric, body.metrics, body.judge, body.no_images, size, body.begins_in_thinking
    )
    return await (making if isinstance(body.rubric, str) else while_connected(request, making))


def _admit_one(service: Service, scorer: Scorer, given: object) -> Sample:
    try:
        sample = parse_sample(given)
        scorer.grading.check_images(sample)
    except InputError as error:
        raise InputError(f"sample: {error}") from None
    service.check_calls(scorer, [sample])
    return sample


def _admit_many(service: Service, scorer: Scorer, rows: Sequence[Row], settle: Settle) -> list[Attempt]:
    attempts = [_check_images(scorer, attempt) for attempt in number_attempts(settle(rows), scorer.rubric)]
    service.check_calls(scorer, (attempt.row for attempt in attempts if isinstance(attempt.row, Sample)))
    return attempts


def _check_images(scorer: Scorer, attempt: Attempt) -> Attempt:
    if isinstance(sample := attempt.row, Sample):
        try:
            scorer.grading.check_images(sample)
        except InputError as error:
            return attempt._replace(row=Gap("bad_sample", str(error), attempt.id, sample.metadata))
    return attempt
