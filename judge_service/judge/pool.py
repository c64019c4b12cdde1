"""The judges of a process, behind the cache. Every call goes through here."""

import asyncio
from contextvars import ContextVar
from functools import lru_cache
from typing import NamedTuple, Protocol

from judge_service.errors import GradingError, InputError, StoreError
from judge_service.judge.accounts import Account
from judge_service.judge.batch_format import FileTransport, custom_id
from judge_service.judge.batch_records import UnreadReplies
from judge_service.judge.cache import VerdictCache
from judge_service.judge.call import Call
from judge_service.judge.endpoint import Endpoint
from judge_service.judge.limits import Budget, Clock, RateLimiter
from judge_service.judge.live import LiveTransport
from judge_service.judge.local import LocalTransport
from judge_service.judge.pipeline import Judge
from judge_service.judge.prompt import Prompt
from judge_service.judge.sender import OpenTransport, Shared
from judge_service.judge.transport import Transport
from judge_service.result import Mark, Verdict
from judge_service.settings import Settings

# Set for a caller whose leaving means "stop": its request in flight is cancelled, though it may be charged.
cancel_abandoned_calls = ContextVar("cancel_abandoned_calls", default=False)


class Recorder(Protocol):
    """Takes the calls in a transport's place, and makes none, as in a dry run."""

    uses_cache: bool

    def record(self, judge: Judge, call: Call) -> None: ...


class Deferred(Protocol):
    """Answers the calls in a judge's place, from replies that were got in another way, such as a batch."""

    async def answer(self, judge: Judge, call: Call) -> Verdict: ...

    def is_unreported(self, call: Call) -> bool:
        """Whether the call has a cost that no result shows yet, though its verdict may be cached."""


class StandIn(Verdict):
    """What a dry run has in place of a verdict that is not cached."""


class _SharedCall(NamedTuple):
    call: Call
    task: asyncio.Task[Verdict]


def open_transport(endpoint: Endpoint, settings: Settings) -> Transport:
    if endpoint.local:
        return LocalTransport(endpoint, endpoint.local, settings)
    return LiveTransport(endpoint, settings.price)


class JudgePool:
    """What the panels of a process share: the cache, the budget, and one `Judge` for each endpoint."""

    def __init__(
        self,
        settings: Settings,
        *,
        transport: OpenTransport = open_transport,
        recorder: Recorder | None = None,
        deferred: Deferred | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.cache = VerdictCache(settings)
        # The custom ids of calls that an unfinished batch will answer, and that must not be paid for again.
        self.awaited: set[str] = set()
        self._unread = UnreadReplies(settings)
        self._recorder = recorder
        self._deferred = deferred
        # Whether servers are asked which weights they run. Files and batches are answered elsewhere.
        is_live = not settings.offline and transport is not FileTransport
        self.checks_weights = is_live and (recorder is None or recorder.uses_cache)
        budget = None if settings.budget is None else Budget(settings.budget)
        self._shared = Shared(settings, self.cache, budget, transport, clock or Clock())
        self._judges: dict[Endpoint, Judge] = {}
        self._limiters: dict[str, RateLimiter] = {}
        self._calls: dict[tuple[str, Account], _SharedCall] = {}
        self._checking_cache = asyncio.Lock()
        self._cache_is_writable = False

    def judge(self, endpoint: Endpoint) -> Judge:
        """Two names for one model at one address share a rate limiter too."""
        settings, clock = self._shared.settings, self._shared.clock
        limiter = RateLimiter(settings.concurrency or endpoint.concurrency, settings.rpm, clock)
        limiter = self._limiters.setdefault(endpoint.identity, limiter)
        return self._judges.setdefault(endpoint, Judge(endpoint, self._shared, limiter))

    def recall(self, judge: Judge, call: Call) -> Verdict | None:
        """The verdict, if it can be had without waiting."""
        if self._deferred and self._deferred.is_unreported(call):
            return None
        recorder = self._recorder
        if (recorder is None or recorder.uses_cache) and (verdict := judge.cache.get(call.key, call.account)):
            call.usage.cache_hits += 1
            return verdict
        if recorder is None:
            return None
        if (
            recorder.uses_cache
            and self._unread.has_reply(call)
            and (verdict := self._read_reply(judge, call))
        ):
            return verdict
        recorder.record(judge, call)
        return _stand_in(call.prompt, judge.endpoint.name)

    async def ask(self, judge: Judge, call: Call) -> Verdict:
        """An account's identical calls under way share one request, which the first caller pays for."""
        usage, key = call.usage, (call.key, call.account)
        if joined := key in self._calls:
            usage.cache_hits += 1
        elif verdict := self.recall(judge, call):
            return verdict
        else:
            task = asyncio.create_task(self._make_call(judge, call))
            # Without this, asyncio logs a failure that no caller stayed for.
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
            # With no caller left, a request in flight still ends in the cache. One that waits is dropped.
            finishes = call.in_flight and not cancel_abandoned_calls.get()
            if not call.callers and not finishes and task.cancel():
                self._forget(call)

    async def _make_call(self, judge: Judge, call: Call) -> Verdict:
        try:
            has_reply = not self._deferred and self._unread.has_reply(call)
            if has_reply and (verdict := await asyncio.to_thread(self._read_reply, judge, call)):
                return verdict
            if custom_id(call) in self.awaited:
                raise InputError(
                    f"an earlier run left calls that this one needs in a batch of {judge.endpoint.name}",
                    "add {batch} to wait for their replies, or {pay_again} to ask for them a second time now",
                )
            if self._shared.settings.offline:
                hint = (
                    "go without {JUDGE_OFFLINE}, or import a cache made with the same judge, URL and options"
                )
                raise GradingError(
                    "not_cached", f"the verdict of {judge.endpoint.name} is not in the cache", hint
                )
            async with self._checking_cache:
                if not self._cache_is_writable:
                    await asyncio.to_thread(self.cache.check_writable)
                    self._cache_is_writable = True
            if self._deferred:
                return await self._deferred.answer(judge, call)
            async with call.account.slot(judge.limiter):
                return await judge.ask(call)
        except StoreError as error:
            self._cache_is_writable = False
            raise judge.breaker.open(GradingError("store_failed", str(error))) from None
        finally:
            self._forget(call)

    def _read_reply(self, judge: Judge, call: Call) -> Verdict | None:
        """An earlier run paid for the batch, so to this one its reply is as good as cached."""
        verdict = self._unread.read(judge.endpoint, call, judge.cache)
        call.usage.cache_hits += verdict is not None
        return verdict

    def _forget(self, call: Call) -> None:
        if (shared := self._calls.get(key := (call.key, call.account))) and shared.call is call:
            del self._calls[key]


def _stand_in(prompt: Prompt, model: str) -> Verdict:
    """The best marks, so that a dry run also reaches a metric that `requires` this one."""
    marks = {}
    for name, criterion in prompt.criteria.items():
        mark = 0 if criterion.lower_is_better or criterion.weight < 0 else criterion.top
        levels = criterion.level_names
        marks[name] = _bare_mark(mark, levels[0 if mark else -1] if levels else None)
    return StandIn(model=model, marks=marks, reply="")


@lru_cache(maxsize=256)
def _bare_mark(mark: float, level: str | None) -> Mark:
    return Mark(reason="", mark=mark, level=level)
