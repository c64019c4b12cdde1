"""The math workers: processes that can be killed, started when first needed.

They are plain subprocesses. Those of `multiprocessing` rerun a script that has no `__main__` guard,
cannot start in a daemon process, and outlive a parent that is killed.
"""

import asyncio
import atexit
import json
import os
import signal
import subprocess
import sys
from contextlib import AsyncExitStack, suppress
from dataclasses import asdict
from typing import cast

from judge_service.errors import GradingError
from judge_service.extract.answer.comparison import Comparison, Terms

CPU_SECONDS = 5.0
MEMORY_BYTES = 1 << 30
OVER_CAP = "over_cap"

_LANES = min(os.cpu_count() or 1, 4)
_MAX_WORKERS = 16
_PATIENCE_SECONDS = 0.25  # then a comparison gives up its lane, and the next one gets another worker


class OverCapError(Exception):
    """A comparison needs more CPU time or memory than it may have."""


class _Worker:
    def __init__(self) -> None:
        paths = os.pathsep.join(os.path.abspath(path) for path in sys.path)  # noqa: PTH100
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                env=os.environ | {"PYTHONPATH": paths, "PYTHONHASHSEED": "0"},
                start_new_session=True,  # Ctrl-C is for the parent to handle
            )
        except OSError as error:
            raise GradingError("worker_failed", f"a math worker cannot start: {error}") from error
        assert self.process.stdin and self.process.stdout
        self.requests, self.replies = self.process.stdin, self.process.stdout

    async def ask(self, request: bytes) -> str:
        """Send a line and wait for the next one. An empty request waits for the worker to be ready."""
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        with suppress(BrokenPipeError):  # the read below tells how it died
            self.requests.write(request)
        pipe = self.replies.fileno()
        loop.add_reader(pipe, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(pipe)
        reply = self.replies.read(100).decode().strip()
        if reply == OVER_CAP or (not reply and self.process.wait() == -signal.SIGPROF):
            raise OverCapError
        if not reply:
            cure = f"score the sample again, or run `python -m {__package__}.worker` to see why"
            raise GradingError(
                "worker_failed", f"a math worker died (code {self.process.returncode}); {cure}"
            )
        return reply

    def close_pipes(self) -> None:
        self.requests.close()
        self.replies.close()


class _Pool:
    def __init__(self) -> None:
        self.lanes = asyncio.Semaphore(_LANES)
        self.room = asyncio.Semaphore(_MAX_WORKERS)
        self.workers: set[_Worker] = set()
        self.idle: list[_Worker] = []

    async def ask(self, request: bytes) -> str:
        async with self.room, AsyncExitStack() as lane:
            await lane.enter_async_context(self.lanes)
            worker = self._take_idle() or await self._start()
            reply = asyncio.create_task(self._ask_and_release(worker, request))
            # A cancelled caller leaves the task to finish, so that the worker is not lost.
            reply.add_done_callback(lambda task: task.cancelled() or task.exception())
            await asyncio.wait([reply], timeout=_PATIENCE_SECONDS)
            await lane.aclose()
            return await reply

    def _take_idle(self) -> _Worker | None:
        while self.idle:
            if (worker := self.idle.pop()).process.poll() is None:
                return worker
            self.stop(worker)
        return None

    async def _start(self) -> _Worker:
        worker = _Worker()
        self.workers.add(worker)
        await self._ask_or_stop(worker, b"")
        return worker

    async def _ask_and_release(self, worker: _Worker, request: bytes) -> str:
        reply = await self._ask_or_stop(worker, request)
        if len(self.idle) <= _LANES:
            self.idle.append(worker)
        else:
            self.stop(worker)
        return reply

    async def _ask_or_stop(self, worker: _Worker, request: bytes) -> str:
        try:
            return await worker.ask(request)
        except BaseException:
            self.stop(worker)
            raise

    def stop(self, worker: _Worker) -> None:
        self.workers.discard(worker)
        worker.process.kill()
        worker.process.wait()
        worker.close_pipes()


_pool = _Pool()


async def compare_in_worker(answer: str, target: str, terms: Terms) -> Comparison:
    """Compare with algebra. Raises `OverCapError`, or `GradingError` if the worker dies of another cause."""
    request = json.dumps([answer, target, asdict(terms), CPU_SECONDS], ensure_ascii=False) + "\n"
    return cast(Comparison, await _pool.ask(request.encode(errors="replace")))


@atexit.register
def _kill_workers() -> None:
    for worker in list(_pool.workers):
        worker.process.kill()
        worker.process.wait()


def _leave_workers_to_parent() -> None:
    """A worker ends when its input closes, so a forked child must not hold that open."""
    global _pool
    for worker in _pool.workers:
        worker.close_pipes()
        worker.process.returncode = 0  # not this process's child to wait for
    _pool = _Pool()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_workers_to_parent)
