"""The limits that can delay or stop a request: the rate limiter, the circuit breaker and the budget.

Each endpoint has its own rate limiter and circuit breaker.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from math import inf

from judge_service.errors import GradingError

SLOTS_GAINED_BY_A_SUCCESS = 0.25
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 15.0
LONGEST_GAP_SECONDS = 0.012
# Before a pause this long we send a probe, in case the provider was refusing only one sample.
LONG_RETRY_AFTER_SECONDS = 8.0
LONG_OWN_PAUSE_SECONDS = 1.0

OPEN_SECONDS = 5.0
MAX_FAILURES_IN_A_ROW = 20
RATE_LIMIT_PATIENCE_SECONDS = 70.0  # Providers count their rate limits by the minute.
FORGET_SECONDS = 300.0  # This is longer than any wait between two tries.


class Clock:
    """The source of time for limits and retries. Tests pass in a clock that skips the waits."""

    def now(self) -> float:
        return time.monotonic()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class RateLimiter:
    """Limits how many requests are in flight, and how often one starts.

    When the provider is overloaded, all callers pause and the concurrency is halved. It then climbs back.
    """

    def __init__(self, concurrency: int, rpm: float | None, clock: Clock) -> None:
        self.concurrency = concurrency
        self._slots = float(concurrency)
        self._rate_gap = 60 / rpm if rpm else 0.0
        self._clock = clock
        self._in_flight = 0
        self._queue = asyncio.Lock()  # first come, first served
        self._freed = asyncio.Event()
        self._next_start = 0.0
        self._paused_until = 0.0
        self._slowed_at = 0.0
        self._pause = FIRST_PAUSE_SECONDS
        self._quickest = 1.0
        self._pause_needs_probe = False

    @asynccontextmanager
    async def slot(
        self, check: Callable[[], None], probe: Callable[[], Awaitable[bool]], is_urgent: bool
    ) -> AsyncIterator[None]:
        """Wait for a slot.

        `check` is called during the wait, and can end it by raising. A long pause ends early if `probe` gets
        an answer. An urgent caller skips the queue.
        """
        async with nullcontext() if is_urgent else self._queue:
            if is_urgent and not self._rate_gap:
                self._next_start = 0
            await self._acquire(check, probe)
        started = self._clock.now()
        try:
            yield
            self._slots = min(self.concurrency, self._slots + SLOTS_GAINED_BY_A_SUCCESS)
            self._pause = FIRST_PAUSE_SECONDS
            self._quickest = min(self._quickest, self._clock.now() - started)
        finally:
            self._in_flight -= 1
            self._freed.set()

    async def _acquire(self, check: Callable[[], None], probe: Callable[[], Awaitable[bool]]) -> None:
        while True:
            check()
            if self._in_flight >= int(self._slots):
                self._freed.clear()
                await self._freed.wait()
            elif (wait := max(self._next_start, self._paused_until) - self._clock.now()) <= 0:
                break
            elif self._pause_needs_probe and self._paused_until > self._next_start:
                self._pause_needs_probe = False
                if await probe():
                    self._paused_until, self._pause = 0, FIRST_PAUSE_SECONDS
            else:
                await self._clock.sleep(wait)
        self._in_flight += 1
        # Space the starts a little. Calls that start together end together, and then queue for the CPU.
        gap = min(LONGEST_GAP_SECONDS, self._quickest / self._slots / 2)
        self._next_start = self._clock.now() + max(self._rate_gap, gap if gap > 0.002 else 0)

    def slow_down(self, sent_at: float, retry_after: float | None) -> float:
        """Pause all callers after the provider has refused a request, and return the pause in seconds."""
        now, seconds = self._clock.now(), retry_after or 0
        # A request that was sent before the last slow-down tells us nothing new.
        if sent_at >= self._slowed_at:
            self._slowed_at = now
            self._slots = max(1.0, min(self._slots, self._in_flight) / 2)
            seconds = max(seconds, self._pause)
            self._pause = min(self._pause * 2, LONGEST_PAUSE_SECONDS)
        if now + seconds > self._paused_until:
            self._paused_until = now + seconds
            self._pause_needs_probe = seconds >= (
                LONG_RETRY_AFTER_SECONDS if retry_after else LONG_OWN_PAUSE_SECONDS
            )
        return seconds


class CircuitBreaker:
    """Stops calls to a dead judge for a while, so that a run reports one error instead of a thousand."""

    def __init__(self, clock: Clock) -> None:
        self.last_reply_at = -inf
        self._clock = clock
        self._cause = GradingError("judge_unavailable", "")
        self._open_until = 0.0
        self._failures = 0
        self._first_limited = self._last_limited = -inf

    def check(self) -> None:
        """Raise the error that opened the breaker, while it is open."""
        if self._clock.now() < self._open_until:
            raise GradingError(self._cause.kind, self._cause.problem, self._cause.hint)

    def open(self, cause: GradingError) -> GradingError:
        self._cause, self._open_until = cause, self._clock.now() + OPEN_SECONDS
        return cause

    def record_reply(self) -> None:
        self.last_reply_at = self._clock.now()
        self._failures = 0
        self._last_limited = -inf

    def record_rate_limit(self) -> bool:
        """Record a 429, and return whether 429s have gone on for so long that the judge may be dead."""
        now = self._clock.now()
        if now - self._last_limited > FORGET_SECONDS:
            self._first_limited = now
        self._last_limited = now
        return now - self._first_limited > RATE_LIMIT_PATIENCE_SECONDS

    def record_failure(self) -> bool:
        """Count a sample that got no reply, and return whether the judge may be dead by now."""
        self._failures += 1
        return self._failures >= MAX_FAILURES_IN_A_ROW


@dataclass
class Bill:
    """What a request is charged: the most that it could cost, until its real cost is known."""

    usd: float
    reply_usd: float = 0  # The part of `usd` that pays for the reply, which the request's token limit bounds.


class Budget:
    """A limit on spending.

    A request is sent only if the most that it and the requests in flight could cost still fits in the budget.
    """

    def __init__(self, limit_usd: float) -> None:
        self._limit = limit_usd
        self._spent = 0.0
        self._held: list[float] = []
        # The highest cost of a prompt so far, for each kind of request.
        self._costliest: dict[Hashable, float] = {}
        self._unmeasured: set[Hashable] = set()
        self._settled = asyncio.Event()

    @asynccontextmanager
    async def hold(self, prompt_usd: float, reply_usd: float, kind: Hashable) -> AsyncIterator[Bill]:
        """Reserve the most that a request can cost, until its real cost is known.

        A provider can count more tokens than we do, so other requests of the same `kind` wait until the first
        one has shown what it costs.
        """
        while True:
            most = max(prompt_usd, self._costliest.get(kind, 0)) + reply_usd
            fits = self._spent + sum(self._held) + most <= self._limit
            if fits and (kind in self._costliest or kind not in self._unmeasured):
                break
            if not self._held:
                raise GradingError(
                    "over_budget",
                    f"${self._spent:.4f} is spent, and the next call could cost ${most:.4f}, "
                    f"which would pass the budget of ${self._limit:g}",
                    "raise {JUDGE_BUDGET}",
                )
            self._settled.clear()
            await self._settled.wait()
        bill = Bill(most, reply_usd)
        self._held.append(most)
        self._unmeasured.add(kind)
        try:
            yield bill
        finally:
            self._held.remove(most)
            self._unmeasured.discard(kind)
            self._spent += bill.usd
            if bill.usd or not most:
                self._costliest[kind] = max(self._costliest.get(kind, 0), bill.usd - bill.reply_usd)
            self._settled.set()
