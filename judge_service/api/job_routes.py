"""The routes of durable jobs."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from judge_service.api import json_body
from judge_service.api.problems import ProblemError, documented
from judge_service.api.schemas import BatchRequest
from judge_service.api.service import Service, service_of
from judge_service.api.submissions import JobForm, Submission, fingerprint, form_fields
from judge_service.errors import InputError
from judge_service.jobs import IdempotencyKey, Job, JobRunner, QueueFullError
from judge_service.jobs.records import JobStatus

JSON_LINES = "application/x-ndjson"
FORM = "multipart/form-data"

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"])


class JobList(BaseModel):
    jobs: list[Job]


def make_jobs(service: Service) -> JobRunner:
    panels = {view.owner: list(view.panels.values()) for view in (service, *service.owners.values())}
    return JobRunner(service.settings, panels, service.images, service.metrics.count_results)


@asynccontextmanager
async def running_jobs(app: FastAPI) -> AsyncIterator[None]:
    """Work on jobs for as long as the application runs."""
    app.state.jobs = make_jobs(app.state.service)
    app.state.jobs.start()
    try:
        yield
    finally:
        await run_in_threadpool(app.state.jobs.stop)


async def _jobs_of(request: Request) -> JobRunner:
    jobs: JobRunner = request.app.state.jobs
    return jobs


async def _owner_of(request: Request) -> str | None:
    return service_of(request).owner


Runner = Annotated[JobRunner, Depends(_jobs_of)]
Owner = Annotated[str | None, Depends(_owner_of)]

_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"$ref": "#/components/schemas/BatchRequest"}},
        FORM: {"schema": JobForm.model_json_schema()},
    },
}


@router.post(
    "", status_code=202, responses=documented(404, 413, 422, 429), openapi_extra={"requestBody": _BODY}
)
async def submit_job(
    request: Request,
    response: Response,
    jobs: Runner,
    owner: Owner,
    idempotency_key: Annotated[
        str | None, Header(max_length=255, description="A retry with the same key gives the same job.")
    ] = None,
) -> Job:
    """Score samples, or an uploaded file, in the background. An accepted job survives a crash."""
    # A header cannot contain a line break, so with this prefix one owner's idempotency key can never equal
    # another caller's.
    prefix = f"{owner}\n" if owner else ""
    key = hashlib.sha256((prefix + idempotency_key).encode()).hexdigest() if idempotency_key else None
    media_type = json_body.media_type(request)
    try:
        await run_in_threadpool(lambda: jobs.table.check_capacity(key, owner))
        if media_type == FORM:
            async with request.form(max_files=3, max_fields=100) as form:
                upload = json_body.validate(JobForm, await run_in_threadpool(form_fields, form))
                job = await _submit(jobs, service_of(request), upload, key)
        elif media_type == "application/json":
            batch = await run_in_threadpool(_read_json, await _small_body(request))
            job = await _submit(jobs, service_of(request), batch, key)
        else:
            raise InputError(f"send JSON with the header Content-Type: application/json, or a file as {FORM}")
    except QueueFullError as error:
        raise ProblemError(429, str(error), {"Retry-After": "10"}) from None
    response.headers["Location"] = f"{router.prefix}/{job.id}"
    return job


@router.get("")
def list_jobs(
    jobs: Runner,
    owner: Owner,
    status: JobStatus | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> JobList:
    """The newest first, without their reports."""
    return JobList(jobs=list(map(jobs.with_reason, jobs.table.newest(status, limit, offset, owner))))


@router.get("/{id}", responses=documented(404))
def get_job(id: str, jobs: Runner, owner: Owner) -> Job:
    return jobs.with_reason(jobs.table.get(id, owner))


@router.get(
    "/{id}/results",
    response_class=StreamingResponse,
    responses={200: {"content": {JSON_LINES: {}}}} | documented(404),
)
def get_job_results(id: str, jobs: Runner, owner: Owner) -> StreamingResponse:
    """One result a line, in input order. Unless the header Job-Status is `done`, some may be missing."""
    job = jobs.table.get(id, owner)
    pages = ("\n".join(page) + "\n" for page in jobs.table.results(job) if page)
    return StreamingResponse(pages, media_type=JSON_LINES, headers={"Job-Status": job.status})


@router.post("/{id}/cancel", responses=documented(404))
def cancel_job(id: str, jobs: Runner, owner: Owner) -> Job:
    """Stop the job, and keep its results so far. One that has ended stays as it is."""
    return jobs.table.cancel(id, owner)


@router.delete("/{id}", status_code=204, responses=documented(404))
def delete_job(id: str, jobs: Runner, owner: Owner) -> None:
    """Stop the job, and erase its samples and results."""
    jobs.table.erase(id, owner)


async def _submit(jobs: JobRunner, service: Service, body: BatchRequest | JobForm, key: str | None) -> Job:
    idempotency_key = IdempotencyKey(key, await run_in_threadpool(fingerprint, body)) if key else None
    if idempotency_key and (earlier := await run_in_threadpool(jobs.table.find, idempotency_key)):
        return earlier
    scorer = await service.scorer(
        body.rubric, body.metrics, body.judge, body.no_images, begins_in_thinking=body.begins_in_thinking
    )
    submission = Submission(jobs, service, body, scorer, idempotency_key)
    if isinstance(body, JobForm):
        return await run_in_threadpool(submission.of_form, body)
    return await run_in_threadpool(submission.of_batch, body)


async def _small_body(request: Request) -> bytearray:
    """Read a JSON body.

    JSON is parsed all at once, so it gets the size limit of the other routes instead of the larger limit for
    uploads.
    """
    body, limit = bytearray(), service_of(request).settings.max_body_bytes
    async for part in request.stream():
        body += part
        if len(body) > limit:
            hint = "upload the samples as a file"
            raise ProblemError(413, f"the JSON is over {limit:,} bytes (JUDGE_MAX_BODY_BYTES); {hint}")
    return body


def _read_json(body: bytearray) -> BatchRequest:
    return json_body.validate(BatchRequest, json_body.parse(body))
