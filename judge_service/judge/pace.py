"""How many requests a judge is sent at once, and how fast. All of its callers slow down together."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from time import monotonic

from judge_service.judge.faults import BusyError

CLIMB = 0.25  # places regained with each success
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 15.0
LONGEST_GAP_SECONDS = 0.012


class Pace:
    def __init__(self, ceiling: int, rpm: float | None) -> None:
        self.limit = float(ceiling)
        self._ceiling = ceiling
        self._rate_gap = 60 / rpm if rpm else 0.0
        self._running = 0
        self._queue = asyncio.Lock()  # first come, first served
        self._freed = asyncio.Event()
        self._next_start = 0.0
        self._slowed_at = 0.0
        self._pause = FIRST_PAUSE_SECONDS
        self._quickest = 1.0

    @asynccontextmanager
    async def place(self, check: Callable[[], None]) -> AsyncIterator[None]:
        """Wait for a turn to send, unless `check` raises meanwhile, and learn from how the request ends."""
        await self._take(check)
        started = monotonic()
        try:
            yield
        except BusyError as error:
            self._slow_down(started, error.seconds or 0)
            raise
        else:
            self.limit = min(self._ceiling, self.limit + CLIMB)
            self._pause = FIRST_PAUSE_SECONDS
            self._quickest = min(self._quickest, monotonic() - started)
        finally:
            self._running -= 1
            self._freed.set()

    async def _take(self, check: Callable[[], None]) -> None:
        async with self._queue:
            while True:
                check()
                if self._running >= int(self.limit):
                    self._freed.clear()
                    await self._freed.wait()
                elif (wait := self._next_start - monotonic()) > 0:
                    await asyncio.sleep(wait)
                else:
                    break
            self._running += 1
            # Calls that start together end together, and then queue for the CPU.
            gap = min(LONGEST_GAP_SECONDS, self._quickest / self.limit / 2)
            self._next_start = monotonic() + max(self._rate_gap, gap if gap > 0.002 else 0)

    def _slow_down(self, started: float, seconds: float) -> None:
        now = monotonic()
        if started >= self._slowed_at:  # requests sent before the last slowing say nothing new
            self._slowed_at = now
            self.limit = max(1.0, min(self.limit, self._running) / 2)
            seconds = max(seconds, self._pause)
            self._pause = min(self._pause * 2, LONGEST_PAUSE_SECONDS)
        self._next_start = max(self._next_start, now + seconds)
