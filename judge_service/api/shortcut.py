"""A shorter way to /v1/score, since FastAPI's routing and parameters cost more than reading a choice does."""

from pydantic_core import from_json
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from judge_service.api.bodies import ScoreRequest
from judge_service.api.routes import score

_ROUTE = next(route for route in score.router.routes if getattr(route, "endpoint", None) is score.score)
_PLAIN_JSON = (b"content-type", b"application/json")


class Shortcut:
    """A valid request that came in one piece goes straight to the route. Others take the usual way."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (
            scope.get("path") != "/v1/score"
            or scope["method"] != "POST"
            or _PLAIN_JSON not in scope["headers"]
        ):
            return await self._app(scope, receive, send)
        scope["route"] = _ROUTE
        first = await receive()
        if (body := _parse(first)) is None:
            return await self._app(scope, _again(first, receive), send)
        response = await score.score(Request(scope, receive), body)
        return await response(scope, receive, send)


def _parse(message: Message) -> ScoreRequest | None:
    try:
        return (
            None
            if message.get("more_body")
            else ScoreRequest.model_validate(from_json(message.get("body", b"")))
        )
    except ValueError:
        return None


def _again(first: Message, receive: Receive) -> Receive:
    unread = [first]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again
