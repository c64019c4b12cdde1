"""The process's one background event loop, on which all waiting is done.

Connections, rate limits and calls in flight belong to a loop. Keeping them on this one lets scripts,
threads, notebooks and servers share them.
"""

import asyncio
import os
import threading
from collections.abc import Awaitable, Coroutine, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

_lock = threading.Lock()
# Keyed by process id, because a forked process does not inherit the loop's thread.
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_threads: dict[tuple[int, str], ThreadPoolExecutor] = {}


def threads(purpose: str, count: int) -> ThreadPoolExecutor:
    """Return the thread pool for one of the `policy` module's lanes, and create it on first use."""
    with _lock:
        if (key := (os.getpid(), purpose)) not in _threads:
            _threads[key] = ThreadPoolExecutor(count, f"judge-service-{purpose}")
        return _threads[key]


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Start `work` on the background loop, from any thread."""
    with _lock:
        if (loop := _loops.get(os.getpid())) is None:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="judge-service", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, loop)


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` on the background loop and wait for it. Ctrl-C cancels it."""
    future = submit(work)
    try:
        return future.result()
    finally:
        future.cancel()


async def gather(work: Iterable[Awaitable[T]]) -> list[T]:
    """Await all of `work` before raising its first failure, so that what was paid for is counted."""
    pending = list(work)
    if len(pending) == 1:
        return [await pending[0]]
    outcomes = await asyncio.gather(*pending, return_exceptions=True)
    done = []
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
        done.append(outcome)
    return done
