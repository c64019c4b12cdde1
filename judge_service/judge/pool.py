"""The judges of a process, behind the cache. Every call goes through here."""

import asyncio
from contextvars import ContextVar
from typing import NamedTuple

from judge_service.errors import GradingError, StoreError
from judge_service.judge.accounts import Account
from judge_service.judge.backends.base import Backend
from judge_service.judge.cache import VerdictCache
from judge_service.judge.call import Call
from judge_service.judge.endpoint import Endpoint
from judge_service.judge.limits import Budget, Clock, RateLimiter
from judge_service.judge.pipeline import Judge
from judge_service.judge.sender import Shared
from judge_service.result import Verdict

# Set this for a caller that wants its work to stop when it leaves. Its request in flight is then cancelled,
# although the provider may still charge for it.
cancel_abandoned_calls = ContextVar("cancel_abandoned_calls", default=False)


class _SharedCall(NamedTuple):
    call: Call
    task: asyncio.Task[Verdict]


class JudgePool:
    """What the panels of a process share: the backend, the cache, the budget, and each endpoint's `Judge`."""

    def __init__(self, backend: Backend, clock: Clock | None = None) -> None:
        settings = backend.settings
        self.backend = backend
        self.cache = VerdictCache(settings)
        budget = None if settings.budget is None else Budget(settings.budget)
        self._shared = Shared(settings, self.cache, budget, backend.connect, clock or Clock())
        self._judges: dict[Endpoint, Judge] = {}
        self._limiters: dict[str, RateLimiter] = {}
        self._calls: dict[tuple[str, Account], _SharedCall] = {}

    def judge(self, endpoint: Endpoint) -> Judge:
        """Return the endpoint's judge. Two names for the same model and address share one rate limiter."""
        settings, clock = self._shared.settings, self._shared.clock
        limiter = RateLimiter(settings.concurrency or endpoint.concurrency, settings.rpm, clock)
        limiter = self._limiters.setdefault(endpoint.identity, limiter)
        return self._judges.setdefault(endpoint, Judge(endpoint, self._shared, limiter))

    async def ask(self, judge: Judge, call: Call) -> Verdict:
        """Return the verdict for a call.

        Identical calls that one account makes at the same time share one request, which the first caller pays
        for.
        """
        usage, key = call.usage, (call.key, call.account)
        if joined := key in self._calls:
            usage.cache_hits += 1
        elif verdict := self.backend.recall(judge, call):
            return verdict
        else:
            task = asyncio.create_task(self._make_call(judge, call))
            # Without this, asyncio would log the task's failure if every caller has already left.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            self._calls[key] = _SharedCall(call, task)
        call, task = self._calls[key]
        call.callers += 1
        try:
            return await asyncio.shield(task)
        except GradingError:
            usage.cache_hits -= joined
            raise
        finally:
            call.callers -= 1
            # When the last caller leaves, a request that was already sent runs on, so that its verdict is
            # cached. A call that is still waiting to be sent is dropped.
            finishes = call.in_flight and not cancel_abandoned_calls.get()
            if not call.callers and not finishes and task.cancel():
                self._forget(call)

    async def _make_call(self, judge: Judge, call: Call) -> Verdict:
        try:
            return await self.backend.answer(judge, call)
        except StoreError as error:
            judge.cache_is_writable = False
            raise judge.breaker.open(GradingError("store_failed", str(error))) from None
        finally:
            self._forget(call)

    def _forget(self, call: Call) -> None:
        if (shared := self._calls.get(key := (call.key, call.account))) and shared.call is call:
            del self._calls[key]
