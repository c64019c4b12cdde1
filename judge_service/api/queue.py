"""A bound on the requests in hand."""

import asyncio

from judge_service.api.problems import ProblemError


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
