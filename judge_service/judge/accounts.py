"""An owner's account with the judges: a share of their concurrency, and a budget."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from math import ceil
from typing import NamedTuple

from pydantic import BaseModel, Field, ValidationError

from judge_service.errors import GradingError, StoreError
from judge_service.judge.limits import Bill, RateLimiter
from judge_service.store import Store

LEASE_SECONDS = 10.0  # A process that has not renewed its reservations for this long counts as dead.
RENEW_SECONDS = 2.0
POLL_SECONDS = 0.2  # How often a waiting call checks whether another process has freed some of the budget.

_NANO = 10**9  # Spending is stored in billionths of a dollar, so that it adds up exactly.
_NEWEST_BILLS_WEIGHT = 0.2


class _Reservation(NamedTuple):
    """Money set aside for a request that is in flight.

    `most` is the most that it can cost, and `likely` is what it is charged if its bill never arrives.
    """

    most: int
    likely: int


class _Lease(BaseModel):
    """The reservations of one process, added up."""

    most: int
    likely: int
    until: float


class _Ledger(BaseModel):
    """An owner's spending. It is one record, so that a reservation turns into a charge in one step."""

    spent: int = 0
    leases: dict[str, _Lease] = Field(default_factory=dict)  # Keyed by process.
    # The fraction of their reserved amount that recent requests really cost.
    billed_share: float | None = None

    @property
    def reserved(self) -> int:
        return sum(lease.most for lease in self.leases.values())


class StoredBudget:
    """A budget whose spending is kept in a store, so that it applies across all processes and restarts."""

    def __init__(self, owner: str, limit_usd: float, store: Store) -> None:
        self._owner, self._limit_usd, self._store = owner, limit_usd, store
        self._key = f"v2:{owner}"
        self._process = uuid.uuid4().hex
        self._open: list[_Reservation] = []
        # The bills that are not yet in the store, each with the amount that was reserved for it.
        self._unsaved: list[tuple[int, int]] = []
        self._saved_lease: _Lease | None = None
        self._renewal: asyncio.TimerHandle | None = None
        self._settled = asyncio.Event()

    def left_usd(self) -> float:
        """Return the part of the budget that is neither spent nor reserved."""
        ledger = self._parse(self._store.get(self._key))
        return (self._limit() - ledger.spent - ledger.reserved) / _NANO

    @asynccontextmanager
    async def hold(self, most_usd: float, likely_usd: float) -> AsyncIterator[Bill]:
        """Reserve the most that a request can cost, and charge its bill afterwards.

        If the request would fit but for the reservations of other requests, in any process, this waits for
        them. If the request is cancelled or its process dies, the provider may still charge for it. We then
        estimate the charge from the owner's recent requests, or use `likely_usd` if there were none.
        """
        while not (reservation := self._reserve(ceil(most_usd * _NANO), ceil(likely_usd * _NANO))):
            self._settled.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._settled.wait()
        if self._renewal is None:
            self._renewal = asyncio.get_running_loop().call_later(RENEW_SECONDS, self._renew)
        bill = Bill(0)
        try:
            yield bill
        except asyncio.CancelledError:
            bill.usd = min(bill.usd, reservation.likely / _NANO)
            raise
        finally:
            self._open.remove(reservation)
            self._unsaved.append((round(bill.usd * _NANO), reservation.most))
            self._save()
            self._settled.set()

    def _reserve(self, most: int, likely: int) -> _Reservation | None:
        """Reserve money for a request, or return None if the request has to wait for others to finish."""
        limit = self._limit()
        while True:
            stored, ledger = self._read()
            if most > (left := limit - ledger.spent):
                raise GradingError(
                    "over_budget",
                    f"{self._owner} has ${max(left, 0) / _NANO:.4f} left of a budget of "
                    f"${self._limit_usd:g}, and the next call could cost ${most / _NANO:.4f}",
                    "ask the operator to raise it in {JUDGE_OWNERS}",
                )
            if most > left - ledger.reserved - sum(reservation.most for reservation in self._open):
                return None
            if ledger.billed_share is not None:
                likely = round(most * ledger.billed_share)
            reservation = _Reservation(most, min(likely, most))
            if self._write(stored, ledger, [*self._open, reservation]):
                self._open.append(reservation)
                return reservation

    def _renew(self) -> None:
        self._renewal = None
        if self._open or self._unsaved:
            self._renewal = asyncio.get_running_loop().call_later(RENEW_SECONDS, self._renew)
            self._save()

    def _save(self) -> None:
        """Write the unsaved bills and the lease to the store.

        If that fails, the next renewal tries again. Raising here would lose a verdict that is already paid
        for.
        """
        with suppress(StoreError):
            while not self._write(*self._read(), self._open):
                pass

    def _read(self) -> tuple[bytes | None, _Ledger]:
        """Return the stored record, and the ledger with this process's bills added and its lease removed."""
        ledger = self._parse(stored := self._store.get(self._key))
        if ledger.leases.pop(self._process, None) is None and self._saved_lease:
            # Another process took this one for dead and charged its lease. It was only slow, so undo that
            # charge.
            ledger.spent -= self._saved_lease.likely
        for billed, most in self._unsaved:
            ledger.spent += billed
            # A bill outside this range means that the request failed, or that its cost is not known.
            if 0 < billed < most:
                usual = billed / most if ledger.billed_share is None else ledger.billed_share
                ledger.billed_share = usual + (billed / most - usual) * _NEWEST_BILLS_WEIGHT
        return stored, ledger

    def _write(self, stored: bytes | None, ledger: _Ledger, reservations: list[_Reservation]) -> bool:
        """Save the ledger with a new lease on these reservations.

        Return False, and save nothing, if another process has changed the ledger since it was read.
        """
        if reservations:
            most, likely = map(sum, zip(*reservations, strict=True))
            ledger.leases[self._process] = _Lease(most=most, likely=likely, until=time.time() + LEASE_SECONDS)
        if not self._store.replace(self._key, stored, ledger.model_dump_json().encode()):
            return False
        self._saved_lease, self._unsaved = ledger.leases.get(self._process), []
        return True

    def _parse(self, stored: bytes | None) -> _Ledger:
        """Parse the stored ledger, and turn every expired lease into a charge."""
        try:
            ledger = _Ledger.model_validate_json(stored or "{}")
        except ValidationError:
            raise StoreError(f"the spending of {self._owner} in {self._store.place} is damaged") from None
        for process, lease in list(ledger.leases.items()):
            if lease.until < time.time():
                ledger.spent += ledger.leases.pop(process).likely
        return ledger

    def _limit(self) -> int:
        """Return the budget minus any spending recorded in format 1, which stores it as a single number."""
        return round(self._limit_usd * _NANO) - int(self._store.get(f"v1:{self._owner}") or 0)


class Account:
    """The owner on whose behalf calls are made.

    The default account has no owner, and adds no limit beyond the judge's own.

    Args:
        owner: The name under which its verdicts are cached. Without one, everybody may use them.
        share: The fraction of each judge's concurrency that it may use.
        budget: What it may spend.
        sees_all_verdicts: Whether it may also use other owners' cached verdicts.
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
        self.sees_all_verdicts = sees_all_verdicts
        self._slots: dict[RateLimiter, asyncio.Semaphore] = {}

    def sees_verdicts_of(self, owner: str) -> bool:
        return self.sees_all_verdicts or owner in ("", self.owner)

    def concurrency(self, limiter: RateLimiter) -> int:
        """How many of a judge's slots this account may hold at once."""
        return max(1, round((self._share or 1) * limiter.concurrency))

    def slot(self, limiter: RateLimiter) -> AbstractAsyncContextManager[None]:
        """Return a slot from this account's share of the judge's concurrency.

        Take it before the judge's own slot, so that an owner's backlog waits here and delays nobody else.
        """
        if self._share is None:
            return nullcontext()
        return self._slots.setdefault(limiter, asyncio.Semaphore(self.concurrency(limiter)))


NO_ACCOUNT = Account(sees_all_verdicts=True)
