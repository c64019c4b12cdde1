"""What every request passes through: it is named, checked, limited, counted and logged."""

import re
from random import getrandbits
from time import perf_counter
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from judge_service.api import logs
from judge_service.api.access import PROBES, Access
from judge_service.api.intake import Body, Intake
from judge_service.api.problems import FORESEEN, ProblemError, as_problem
from judge_service.api.service import Service

_USABLE_ID = re.compile(rb"[\w.:-]{1,128}")
_POLLED = (*PROBES, "/metrics")


class Gate:
    """Plain ASGI, since Starlette's middleware base class would cost more than scoring does."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._access = Access(service.settings)
        self._intake = Intake(service.settings)
        self._meters = service.meters

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        answer = _Answer(send, headers.get(b"x-request-id", b""))
        body = Body(self._intake, scope["path"], receive)
        fault: dict[str, Any] = {}
        self._meters.in_hand.inc()
        try:
            self._access.check(scope, headers)
            await body.admit(int(headers.get(b"content-length", 0)))
            await self._app(scope, body.receive, answer.send)
        except FORESEEN as error:
            await as_problem(error).response()(scope, receive, answer.send)
        except ClientDisconnect:
            answer.status = 408
        except Exception as error:
            fault = logs.describe(error)
            if not answer.status:
                detail = f"judge-service has a bug; please report it, with the log of request {answer.id}"
                await ProblemError(500, detail).response()(scope, receive, answer.send)
        finally:
            body.release()
            self._meters.in_hand.dec()
            self._record(scope, answer, fault)

    def _record(self, scope: Scope, answer: "_Answer", fault: dict[str, Any]) -> None:
        """By the route's pattern, since a path is the caller's text."""
        route, seconds = getattr(scope.get("route"), "path", ""), perf_counter() - answer.started
        self._meters.count_request(route, answer.status, seconds)
        if route not in _POLLED or answer.status != 200:
            fields = {"request_id": answer.id, "method": scope["method"], "route": route}
            fields |= {"status": answer.status, "ms": round(seconds * 1000, 1), **fault}
            logs.write("error" if fault or answer.status >= 500 else "info", fields)


class _Answer:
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
