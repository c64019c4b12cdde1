"""An owner's account with the judges: a share of their concurrency, and a budget."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from math import ceil

from judge_service.errors import GradingError, StoreError
from judge_service.judge.limits import Bill, RateLimiter
from judge_service.store import Store

_NANO = 10**9  # Spending is stored in billionths of a dollar, so that it adds up exactly.


class StoredBudget:
    """A budget whose spending is in a store, so that it holds over all processes and restarts."""

    def __init__(self, owner: str, limit_usd: float, store: Store) -> None:
        self._owner, self._limit_usd, self._store = owner, limit_usd, store
        self._key = f"v1:{owner}"
        self._in_flight = 0
        self._settled = asyncio.Event()

    def left_usd(self) -> float:
        return self._limit_usd - int(self._store.get(self._key) or 0) / _NANO

    @asynccontextmanager
    async def hold(self, most_usd: float) -> AsyncIterator[Bill]:
        """Charge the most that a request can cost, and afterwards refund all but the bill.

        A crash leaves the charge standing, since the provider may have made it too.
        """
        most = ceil(most_usd * _NANO)
        while not self._charge(most):
            if not self._in_flight:
                raise GradingError(
                    "over_budget",
                    f"{self._owner} has ${max(self.left_usd(), 0):.4f} left of a budget of "
                    f"${self._limit_usd:g}, and the next call could cost ${most_usd:.4f}",
                    "ask the operator to raise it in {JUDGE_OWNERS}",
                )
            self._settled.clear()
            await self._settled.wait()
        self._in_flight += 1
        bill = Bill(0)
        try:
            yield bill
        finally:
            self._in_flight -= 1
            self._settled.set()
            with suppress(StoreError):  # The verdict is paid for, and must not be lost over a refund.
                self._store.increment(self._key, round(bill.usd * _NANO) - most)

    def _charge(self, amount: int) -> bool:
        if amount > round(self.left_usd() * _NANO):
            return False
        if self._store.increment(self._key, amount) <= round(self._limit_usd * _NANO):
            return True
        self._store.increment(self._key, -amount)  # Another process took what was left.
        return False


class Account:
    """Whose calls these are. The default is nobody's, and adds no limit to the judge's own.

    Args:
        owner: The name under which its verdicts are cached. Without one, they serve everybody.
        share: Its part of each judge's concurrency.
        budget: What it may spend.
        sees_all_verdicts: Whether other owners' cached verdicts serve it too.
    """

    def __init__(
        self,
        owner: str = "",
        *,
        share: float | None = None,
        budget: StoredBudget | None = None,
        sees_all_verdicts: bool = False,
    ) -> None:
        self.owner = owner
        self.budget = budget
        self._share = share
        self._sees_all_verdicts = sees_all_verdicts
        self._slots: dict[RateLimiter, asyncio.Semaphore] = {}

    def sees_verdicts_of(self, owner: str) -> bool:
        return self._sees_all_verdicts or owner in ("", self.owner)

    def concurrency(self, limiter: RateLimiter) -> int:
        """How many of a judge's slots this account may hold at once."""
        return max(1, round((self._share or 1) * limiter.concurrency))

    def slot(self, limiter: RateLimiter) -> AbstractAsyncContextManager[None]:
        """Taken before the judge's own slot, so that an owner's backlog waits here and delays nobody else."""
        if self._share is None:
            return nullcontext()
        return self._slots.setdefault(limiter, asyncio.Semaphore(self.concurrency(limiter)))


NO_ACCOUNT = Account(sees_all_verdicts=True)
