"""Stopping before a sum of money is passed."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from judge_service.errors import GradingError


@dataclass
class Bill:
    """What a request is charged: the most that it could cost, until its real cost is known."""

    usd: float
    reply_usd: float = 0  # the part that its token limit bounds


class Budget:
    """A request is sent only if the most that it and those in flight could cost still fits."""

    def __init__(self, limit_usd: float) -> None:
        self._limit = limit_usd
        self._spent = 0.0
        self._held: list[float] = []
        self._dearest: dict[Hashable, float] = {}  # prompt of each kind
        self._trying: set[Hashable] = set()
        self._settled = asyncio.Event()

    @asynccontextmanager
    async def hold(self, prompt_usd: float, reply_usd: float, kind: Hashable) -> AsyncIterator[Bill]:
        """A provider can count more tokens than we do, so the first request of a `kind` shows how many."""
        while True:
            most = max(prompt_usd, self._dearest.get(kind, 0)) + reply_usd
            fits = self._spent + sum(self._held) + most <= self._limit
            if fits and (kind in self._dearest or kind not in self._trying):
                break
            if not self._held:
                raise GradingError(
                    "over_budget",
                    f"${self._spent:.4f} is spent, and the next call could cost ${most:.4f}, "
                    f"which would pass the budget of ${self._limit:g}; raise --budget",
                )
            self._settled.clear()
            await self._settled.wait()
        bill = Bill(most, reply_usd)
        self._held.append(most)
        self._trying.add(kind)
        try:
            yield bill
        finally:
            self._held.remove(most)
            self._trying.discard(kind)
            self._spent += bill.usd
            if bill.usd or not most:
                self._dearest[kind] = max(self._dearest.get(kind, 0), bill.usd - bill.reply_usd)
            self._settled.set()
