"""What every request passes through: it gets an id, and is authorized, limited, counted and logged."""

import asyncio
import logging
import re
from random import getrandbits
from time import perf_counter
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from judge_service.api import monitoring
from judge_service.api.access import PROBES, Access
from judge_service.api.problems import FORESEEN, ProblemError, as_problem
from judge_service.api.service import OWNER, Service
from judge_service.api.service_settings import ServiceSettings

_USABLE_ID = re.compile(rb"[\w.:-]{1,128}")
_POLLED = (*PROBES, "/metrics")


class RequestMiddleware:
    """The middleware for every request.

    It is plain ASGI, because Starlette's middleware base class would take more time than scoring does.
    """

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._access = Access(service.settings)
        self._body_limits = BodyLimits(service.settings)
        self._metrics = service.metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        response = _Response(send, headers.get(b"x-request-id", b""))
        body = RequestBody(self._body_limits, scope["path"], receive)
        fault: dict[str, Any] = {}
        self._metrics.in_flight.inc()
        try:
            scope[OWNER] = self._access.check(scope, headers)
            await body.admit(int(headers.get(b"content-length", 0)))
            await self._app(scope, body.receive, response.send)
        except FORESEEN as error:
            await as_problem(error).response()(scope, receive, response.send)
        except ClientDisconnect:
            response.status = 408
        except Exception as error:
            fault = monitoring.describe_error(error)
            if not response.status:
                detail = f"judge-service has a bug; please report it, with the log of request {response.id}"
                await ProblemError(500, detail).response()(scope, receive, response.send)
        finally:
            body.release()
            self._metrics.in_flight.dec()
            self._record(scope, response, fault)

    def _record(self, scope: Scope, response: "_Response", fault: dict[str, Any]) -> None:
        """Count and log the request under its route's pattern, since the caller controls the path."""
        route, seconds = getattr(scope.get("route"), "path", ""), perf_counter() - response.started
        owner = scope.get(OWNER)
        self._metrics.count_request(route, response.status, seconds, owner)
        is_wanted = monitoring.log.level <= logging.INFO and (route not in _POLLED or response.status != 200)
        if fault or is_wanted:
            fields = {"request_id": response.id, "method": scope["method"], "route": route}
            fields |= {"status": response.status, "ms": round(seconds * 1000, 1), **fault}
            fields |= scope.get(monitoring.LOG_FIELDS, {}) | ({"owner": owner} if owner else {})
            monitoring.write_log("error" if fault or response.status >= 500 else "info", fields)


class _Response:
    """Adds our headers to a response, and remembers its status."""

    def __init__(self, send: Send, given_id: bytes) -> None:
        self._send = send
        self.id = given_id.decode() if _USABLE_ID.fullmatch(given_id) else f"{getrandbits(64):016x}"
        self.started = perf_counter()
        self.status = 0

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            ours = (b"x-request-id", self.id.encode()), (b"x-content-type-options", b"nosniff")
            message["headers"] = [*message.get("headers", ()), *ours]
        await self._send(message)


# A body this small is accepted however much memory other bodies hold, and is parsed without a thread.
SMALL_BYTES = 32_768


class BodyLimits:
    """The limits on request bodies, and the number of bytes that this process's open requests are holding."""

    def __init__(self, settings: ServiceSettings) -> None:
        self.settings = settings
        self.held_bytes = 0


class RequestBody:
    """Reads one request's body within the limits. Call `release` once the request is answered."""

    def __init__(self, limits: BodyLimits, path: str, receive: Receive) -> None:
        self._limits = limits
        self._receive = receive
        self._setting = "max_upload_bytes" if path == "/v1/jobs" else "max_body_bytes"
        self._waits = path.startswith("/v1/openrlhf/")
        self._size = 0
        self._complete = False

    async def admit(self, declared_size: int) -> None:
        """Check the size that the request declares.

        OpenRLHF does not retry a refused request, so its requests wait here until there is enough memory.
        """
        self._check_size(declared_size)
        while self._waits and self._is_over_capacity(declared_size):
            await asyncio.sleep(0.05)

    async def receive(self) -> Message:
        if self._complete:
            return await self._receive()
        seconds = self._limits.settings.max_body_pause_seconds
        try:
            async with asyncio.timeout(seconds):
                message = await self._receive()
        except TimeoutError:
            detail = f"the body stalled for {seconds:g} seconds; send as many bytes as Content-Length says"
            raise ProblemError(408, detail, {"Connection": "close"}) from None
        self._complete = not message.get("more_body")
        self._take(len(message.get("body", b"")))
        return message

    def release(self) -> None:
        self._limits.held_bytes -= self._size

    def _take(self, size: int) -> None:
        self._size += size
        self._limits.held_bytes += size
        self._check_size(self._size)
        if self._is_over_capacity(self._size) and not self._waits:
            raise ProblemError(
                503,
                "too many large requests are in flight (JUDGE_MAX_HELD_BYTES); "
                "try again after the time in Retry-After",
            )

    def _is_over_capacity(self, size: int) -> bool:
        others = self._limits.held_bytes - self._size
        return size > SMALL_BYTES and others > self._limits.settings.max_held_bytes

    def _check_size(self, size: int) -> None:
        if size > (limit := getattr(self._limits.settings, self._setting)):
            hint = "split the file" if self._setting == "max_upload_bytes" else "send less, or use /v1/jobs"
            raise ProblemError(
                413, f"the body is over {limit:,} bytes (JUDGE_{self._setting.upper()}); {hint}"
            )
