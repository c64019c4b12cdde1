"""Reading a JSON body into its model, with the errors that FastAPI would give."""

import json
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

M = TypeVar("M", bound=BaseModel)


class JsonRoute(APIRoute):
    """A route whose function takes only the request and its JSON body, and returns a `Response`.

    FastAPI still documents the route. Its general way of filling in a function's arguments is left out,
    because that takes longer than grading a short reply does.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer: Callable[[Request, Any], Awaitable[Response]] = self.endpoint
        (body,) = self.dependant.body_params
        model: Any = body.field_info.annotation

        async def handle(request: Request) -> Response:
            # A web page can post plain text to another site without asking, so that is never read as JSON.
            content = await request.body() if is_json_type(media_type(request)) else b""
            return await answer(request, validate(model, parse(content) if content else None))

        return handle


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def is_json_type(media: str) -> bool:
    return media == "application/json" or (media.startswith("application/") and media.endswith("+json"))


def parse(body: bytes | bytearray) -> Any:
    try:
        return json.loads(body)
    except json.JSONDecodeError as error:
        mistake = {"type": "json_invalid", "loc": ("body", error.pos), "ctx": {"error": error.msg}}
        raise RequestValidationError([mistake]) from None
    except (ValueError, RecursionError) as error:
        raise HTTPException(400) from error  # `as_problem` words this by its cause.


def validate(model: type[M], given: Any) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        mistakes = [{**mistake, "loc": ("body", *mistake["loc"])} for mistake in error.errors()]
        raise RequestValidationError(mistakes) from None
