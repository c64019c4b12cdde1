"""Scoring one sample, or a batch."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from pydantic import BaseModel

from judge_service.api import examples
from judge_service.api.bodies import BatchRequest, ScoreRequest
from judge_service.api.problems import documented, failed
from judge_service.api.scoring import check_batch, score_many, score_one
from judge_service.api.service import service_of
from judge_service.report import Report, summarize
from judge_service.result import Result

router = APIRouter(tags=["Scoring"])


class Batch(BaseModel):
    results: list[Result]
    report: Report


class Judges(BaseModel):
    default: str | None
    judges: list[str]


@router.post("/v1/score", response_model=Result, responses=documented(404, 413, 422, 429, 502))
async def score(
    request: Request, body: Annotated[ScoreRequest, Body(openapi_examples=examples.SCORE)]
) -> Response:
    """Score one sample. A failure is never a zero: a bad sample gets 422, and a failed judge 502."""
    scorer = await service_of(request).scorer(body.rubric, body.metrics, body.judge, body.no_images)
    result = await score_one(request, scorer, body.sample)
    if result.status == "error":
        raise failed(result)
    return Response(result.model_dump_json(), media_type="application/json")


@router.post("/v1/score/batch", response_model=Batch, responses=documented(404, 413, 422, 429))
async def score_batch(
    request: Request, body: Annotated[BatchRequest, Body(openapi_examples=examples.BATCH)]
) -> Response:
    """Score samples, in order, and report on them. One that fails gets a result whose status is `error`."""
    check_batch(request, "samples", len(body.samples))
    scorer = await service_of(request).scorer(body.rubric, body.metrics, body.judge, body.no_images)
    results = await score_many(request, scorer, body.samples)
    text = await asyncio.to_thread(
        lambda: Batch(results=results, report=summarize(results)).model_dump_json()
    )
    return Response(text, media_type="application/json")


@router.get("/v1/judges")
async def list_judges(request: Request) -> Judges:
    """The names that a request's `judge` may have."""
    panels = service_of(request).panels
    return Judges(default=",".join(panels[None].names) or None, judges=[name for name in panels if name])
