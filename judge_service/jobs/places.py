"""How much of its jobs' work a process has under way."""

import asyncio
from math import ceil


class Places:
    """Jobs take them in turn, so a small job never waits for more than one round of a big one."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._queue = asyncio.Lock()  # first come, first served
        self._freed = asyncio.Event()

    async def take(self, each: int) -> int:
        """Take all that are free, and return for how many samples that is, at `each` places a sample."""
        async with self._queue:
            while self._free <= 0:
                self._freed.clear()
                await self._freed.wait()
            samples = ceil(self._free / each)
            self._free -= samples * each
            return samples

    def give(self, count: int) -> None:
        self._free += count
        self._freed.set()
