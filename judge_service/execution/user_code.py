"""Running a user's code in this process, with a deadline, and away from the background loop."""

import asyncio
import ctypes
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_RESPONSE_SECONDS = 0.5


class _Stop(KeyboardInterrupt):
    """Ends a call that has passed its deadline. Neither asyncio nor `except Exception` catches it."""


class UserCode:
    """Threads and an event loop for one user's function. Use it only on the background loop.

    Both methods raise `TimeoutError` when the call has run for `seconds`.
    """

    def __init__(self, threads: int) -> None:
        self._slots = asyncio.Semaphore(threads)
        self._loop: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None

    async def in_thread(self, call: Callable[[], T], seconds: float) -> T:
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()
        async with self._slots:
            thread = _start(lambda: outcome.set_result(call()))
            try:
                return await asyncio.wait_for(asyncio.wrap_future(outcome), seconds)
            finally:
                if not outcome.done():
                    _interrupt(thread)

    async def on_loop(self, call: Callable[[], Coroutine[Any, Any, T]], seconds: float) -> T:
        """Run a coroutine on the user's event loop.

        All calls share one loop, so that they can share a client's connections.
        """
        if self._loop is None or not self._loop[1].is_alive():
            self._loop = (loop := asyncio.new_event_loop()), _start(loop.run_forever)
        loop, thread = current = self._loop
        try:
            return await _within(seconds, call(), loop)
        except TimeoutError:
            try:
                await _within(_RESPONSE_SECONDS, asyncio.sleep(0), loop)
            except TimeoutError:
                if self._loop is current:
                    self._loop = None
                    _interrupt(thread)
            else:
                raise
        # Some call blocked the loop, and it may have been another sample's. So retry this call in a thread of
        # its own.
        return await self.in_thread(lambda: asyncio.run(call()), seconds)


async def _within(seconds: float, work: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop) -> T:
    return await asyncio.wait_for(asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop)), seconds)


def _start(work: Callable[[], None]) -> threading.Thread:
    def run() -> None:
        with suppress(_Stop):
            work()

    thread = threading.Thread(target=run, name="judge-service-plugin", daemon=True)
    thread.start()
    return thread


def _interrupt(thread: threading.Thread) -> None:
    """Raise `_Stop` in a thread.

    A thread cannot be killed, but Python code in it can be made to raise an exception, which frees its core.
    """
    if thread.is_alive():
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(_Stop))
