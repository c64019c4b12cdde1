"""Requests to a service: its address and key, retries, and refusals as exceptions."""

import asyncio
import os
from typing import Any

import httpx
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential_jitter,
)

from judge_service.errors import InputError, ServiceError
from judge_service.execution import loop

MAX_WAIT_SECONDS = 60

_BACKOFF = wait_exponential_jitter(multiplier=0.5, max=15, jitter=0.5)


class TooLargeError(InputError):
    """The request is over one of the service's limits, and a smaller one may not be."""


class _BusyError(ServiceError):
    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds


class Connection:
    """Sends requests to one service. `location` is the URL without its password, for messages."""

    def __init__(self, url: str, key: str, timeout_seconds: float, tries: int) -> None:
        if not (key.isascii() and key.isprintable()):
            raise InputError("key: it holds a character that no header can carry; copy the key again")
        self._url = url.rstrip("/")
        self.location = _location(self._url)
        self._headers = {"Content-Type": "application/json"}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self._timeout = httpx.Timeout(timeout_seconds, connect=10, pool=None)
        self._tries = tries
        self._pools: dict[int, httpx.AsyncClient] = {}  # By process id, like the loop that they run on.

    async def request(self, method: str, path: str, content: str | None = None) -> dict[str, Any]:
        """Send a request. Retrying is safe, since scoring changes nothing and verdicts are cached."""
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(_BusyError),
            stop=stop_after_attempt(self._tries),
            wait=_wait,
            reraise=True,
        )
        return await asyncio.wrap_future(loop.submit(retrying(self._send, method, path, content)))

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            loop.run(pool.aclose())

    async def _send(self, method: str, path: str, content: str | None) -> dict[str, Any]:
        if (pool := self._pools.get(os.getpid())) is None:
            pool = self._pools[os.getpid()] = httpx.AsyncClient(headers=self._headers, timeout=self._timeout)
        try:
            response = await pool.request(method, self._url + path, content=content)
        except httpx.TransportError as error:
            hint = "check that `judge-service serve` is running there"
            raise _BusyError(f"{self.location} did not answer ({error!r}); {hint}") from None
        try:
            answer = dict(response.json())
        except (ValueError, TypeError):
            answer = {}
        if response.status_code == 200 or "result" in answer:
            return answer
        raise self._refusal(response, answer.get("detail") or response.reason_phrase)

    def _refusal(self, response: httpx.Response, detail: str) -> Exception:
        status = response.status_code
        if status == 413:
            return TooLargeError(detail)
        if status in (404, 422):
            return InputError(detail)
        message = f"{self.location} answered {status}: {detail}"
        if status in (408, 429, 500, 502, 503, 504):
            wait = response.headers.get("retry-after", "")
            return _BusyError(message, float(wait) if wait.isdecimal() else 0)
        hint = "; give the client a `key`, or set JUDGE_SERVICE_KEY" if status == 401 else ""
        return ServiceError(message + hint)


def _location(url: str) -> str:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or (parsed.port or 0) > 65535:
        raise InputError("url: give a whole URL, such as http://127.0.0.1:8000")
    return str(parsed.copy_with(userinfo=b""))


def _wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.seconds if isinstance(error, _BusyError) else 0
    return max(min(asked, MAX_WAIT_SECONDS), _BACKOFF(state))
