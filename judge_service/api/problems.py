"""The one place where errors become HTTP answers, as RFC 9457 problem details."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from judge_service.errors import ConflictError, ErrorKind, InputError, StoreError, UnknownNameError
from judge_service.result import Result
from judge_service.reward import is_bad_output
from judge_service.rubric import RubricError
from judge_service.rubric.catalog import NewerVersionError, ReadOnlyError
from judge_service.rubric.document import Problem
from judge_service.sample import MAX_NESTING

MEDIA_TYPE = "application/problem+json"
RETRY_SOON = {"Retry-After": "1"}
MAX_MISTAKES = 20
FORESEEN = (HTTPException, RequestValidationError, InputError, StoreError)

# Any kind that is not listed here is a failure of the judge, and gets a 502.
_STATUS_OF_KIND: dict[ErrorKind | None, int] = {
    None: 422,  # Every metric was skipped.
    "bad_sample": 422,
    "bad_image": 422,
    "no_judge": 422,
    "store_failed": 503,
    "worker_failed": 503,
    "internal": 500,
}
_HINTS = {
    404: "there is no such route; /docs lists them",
    405: "this route does not take that method; /docs lists those that it takes",
}


class ProblemDetails(BaseModel):
    """What went wrong, by RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="Where the problem is, and how to fix it.")
    errors: list[Problem] | None = Field(None, description="Each mistake in the body or the rubric.")
    kind: ErrorKind | None = Field(None, description="Why the sample could not be scored.")
    result: Result | None = Field(None, description="The failed result, with any metric that was scored.")


class ProblemError(HTTPException):
    """Raise it to answer with this status. `members` are further fields of `ProblemDetails`."""

    def __init__(
        self, status: int, detail: str, headers: Mapping[str, str] | None = None, **members: Any
    ) -> None:
        super().__init__(status, detail, headers)
        self.members = members

    def response(self) -> Response:
        status = self.status_code
        body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
        text = json.dumps({**body, "detail": self.detail, **self.members}, default=vars, ensure_ascii=False)
        headers = {**(RETRY_SOON if status in (429, 503) else {}), **(self.headers or {})}
        # The detail can quote half of an emoji from the request, which cannot be encoded as UTF-8.
        return Response(text.encode(errors="replace"), status, headers, MEDIA_TYPE)


def failed(result: Result) -> ProblemError:
    """The answer for a result that has no score."""
    status = _STATUS_OF_KIND.get(result.kind, 502)
    if is_bad_output(result) and (result.kind == "worker_failed" or not result.setup.judges):
        status = 422  # No judge failed, and a 503 would invite retries that would fail in the same way.
    detail = str(result.reason)
    return ProblemError(status, detail, kind=result.kind, result=result.model_dump(mode="json"))


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, for OpenAPI."""
    return {status: {"model": ProblemDetails} for status in statuses}


def answer_with_problems(app: FastAPI) -> None:
    async def answer(_: Request, error: Exception) -> Response:
        return as_problem(error).response()

    for kind in FORESEEN:
        app.add_exception_handler(kind, answer)


def as_problem(error: Exception) -> ProblemError:
    match error:
        case ProblemError():
            return error
        case HTTPException(__cause__=RecursionError()):
            return ProblemError(422, f"the body is nested more than {MAX_NESTING} deep; flatten it")
        case HTTPException(__cause__=ValueError()):
            hint = "send uncompressed UTF-8, with no number of 4,300 digits"
            return ProblemError(422, f"the body cannot be read; {hint}")
        case HTTPException():
            return ProblemError(error.status_code, _HINTS.get(error.status_code, error.detail), error.headers)
        case RequestValidationError():
            mistakes = list(dict.fromkeys(map(_mistake, error.errors()[:MAX_MISTAKES])))
            detail = "; ".join(f"{mistake.field}: {mistake.message}" for mistake in mistakes)
            return ProblemError(422, detail, errors=mistakes)
        case RubricError():
            return ProblemError(422, str(error), errors=error.problems)
        case ReadOnlyError() | ConflictError():
            return ProblemError(409, str(error))
        case NewerVersionError():
            return ProblemError(412, str(error))
        case UnknownNameError():
            return ProblemError(404, str(error))
        case StoreError():
            return ProblemError(503, str(error))
    return ProblemError(422, str(error))


def _mistake(error: Mapping[str, Any]) -> Problem:
    """Turn a pydantic error into a `Problem`, leaving out the input that pydantic would echo."""
    location, *path = error["loc"]
    if error["type"] == "json_invalid":
        cause = f"{error['ctx']['error']} at character {path[0]}"
        return Problem(f"it is not JSON ({cause}); send one JSON object", location)
    if not path and error["type"] != "value_error":
        return Problem("send a JSON object, with the header Content-Type: application/json", location)
    field = ".".join(str(step)[:80] for step in path) or location
    if error["type"] == "missing":
        return Problem("it is missing; add it", field)
    return Problem(error["msg"].removeprefix("Value error, ").replace("Input should", "it must"), field)
