"""A bound on the requests in hand."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from fastapi import Request

from judge_service.api.problems import ProblemError

T = TypeVar("T")


class Queue:
    """Callers who cannot be turned away have a line of their own, so that they never fill the others'."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._taken = 0
        self._turns = asyncio.Semaphore(limit)

    def __enter__(self) -> None:
        """Take a place now, or refuse."""
        if self._taken >= self._limit:
            raise ProblemError(
                429,
                f"{self._limit} requests are already waiting to be scored (JUDGE_MAX_QUEUE); "
                "try again after the time in Retry-After, or use /v1/jobs",
            )
        self._taken += 1

    def __exit__(self, *_: object) -> None:
        self._taken -= 1

    def turn(self) -> asyncio.Semaphore:
        """Wait for a place, first come first served."""
        return self._turns


async def while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Drop `work` if the caller leaves, so that nobody queues or pays for an answer that none will read."""
    working = asyncio.ensure_future(work)
    leaving = asyncio.ensure_future(request.receive())  # the body is read, so only a disconnect can come
    try:
        await asyncio.wait((working, leaving), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ProblemError(408, "the caller left before the answer")
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()
