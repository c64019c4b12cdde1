"""Stopping before a sum of money is passed."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from judge_service.errors import GradingError


@dataclass
class Bill:
    """What a request is charged: the most that it could cost, until its real cost is known."""

    usd: float


class Budget:
    """A request is sent only if the most that it and those in flight could cost still fits."""

    def __init__(self, limit_usd: float) -> None:
        self._limit = limit_usd
        self._spent = 0.0
        self._held: list[float] = []
        self._dearest: float | None = None
        self._settled = asyncio.Event()

    @asynccontextmanager
    async def hold(self, estimate_usd: float) -> AsyncIterator[Bill]:
        while True:
            # A provider can count more tokens than we do, so the first request goes alone, to show how many.
            most = max(estimate_usd, self._dearest or 0)
            fits = self._spent + sum(self._held) + most <= self._limit
            if fits and (self._dearest is not None or not self._held):
                break
            if not self._held:
                raise GradingError(
                    "over_budget",
                    f"${self._spent:.4f} is spent, and the next call could cost ${most:.4f}, "
                    f"which would pass the budget of ${self._limit:g}; raise --budget",
                )
            self._settled.clear()
            await self._settled.wait()
        bill = Bill(most)
        self._held.append(most)
        try:
            yield bill
        finally:
            self._held.remove(most)
            self._spent += bill.usd
            if bill.usd or not most:
                self._dearest = max(self._dearest or 0, bill.usd)
            self._settled.set()
