"""A pool of worker processes, for CPU work that cannot be interrupted and so may have to be killed.

The workers are plain subprocesses. Those of `multiprocessing` rerun a script that has no `__main__`
guard, cannot start in a daemon process, and outlive a parent that is killed.
"""

import asyncio
import atexit
import json
import operator
import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Hashable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from judge_service.errors import GradingError
from judge_service.execution import worker_process
from judge_service.execution.worker_process import OVER_LIMIT_EXIT

_DEFAULT_SLOTS = min(os.cpu_count() or 1, 4)
_OVER_LIMIT_CODES = (OVER_LIMIT_EXIT, -getattr(signal, "SIGPROF", 0) or OVER_LIMIT_EXIT)
_CHUNK_BYTES = 1 << 16
_SLOWER_FACTOR = 4

# Identifies the caller that the current work is for. Callers take turns, so that one with many slow calls
# does not keep the others waiting.
CALLER: ContextVar[Hashable] = ContextVar("caller", default=None)


class OverLimitError(Exception):
    """A call needs more CPU time or memory than it may have."""


class _FairSlots:
    """A semaphore that serves its waiting callers in rotation, and each one's calls in order."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: dict[Hashable, deque[asyncio.Future[None]]] = {}

    async def acquire(self) -> None:
        if self._free:
            self._free -= 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(CALLER.get(), deque()).append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # The slot was granted just as the wait was cancelled, so give it back.
                self.release()
            raise

    def release(self) -> None:
        while self._waiting:
            turns = self._waiting.pop(caller := next(iter(self._waiting)))
            turn = turns.popleft()
            if turns:
                self._waiting[caller] = turns
            if not turn.cancelled():
                turn.set_result(None)
                return
        self._free += 1


class _Worker:
    def __init__(self, task: str, warm_up: str, memory_bytes: int) -> None:
        self._task = task
        paths = os.pathsep.join(os.path.abspath(path) for path in sys.path)  # noqa: PTH100
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", worker_process.__name__, task, warm_up, str(memory_bytes)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                env=os.environ | {"PYTHONPATH": paths, "PYTHONHASHSEED": "0"},
                process_group=0,  # Ctrl-C is for the parent to handle.
            )
        except OSError as error:
            raise GradingError("worker_failed", f"a worker process cannot start: {error}") from error
        assert self.process.stdin and self.process.stdout
        self.requests, self.replies = self.process.stdin, self.process.stdout
        self._chunks: asyncio.Queue[bytes] = asyncio.Queue()
        # A thread reads the replies, since on Windows an event loop cannot wait for such a pipe.
        threading.Thread(target=self._read, args=(asyncio.get_running_loop(),), daemon=True).start()

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        with self.replies:
            while chunk := self.replies.read(_CHUNK_BYTES):
                loop.call_soon_threadsafe(self._chunks.put_nowait, chunk)
        loop.call_soon_threadsafe(self._chunks.put_nowait, b"")

    async def ask(self, request: bytes) -> dict[str, Any]:
        """Send a line and wait for the next one. An empty request waits for the worker to be ready."""
        with suppress(OSError):  # The read below finds out how the worker died.
            self.requests.write(request)
        line = bytearray()
        while chunk := await self._chunks.get():
            line += chunk
            if line.endswith(b"\n"):
                return dict(json.loads(line))
        if self.process.wait() in _OVER_LIMIT_CODES:
            raise OverLimitError
        hint = f"score the sample again, or run `python -m {worker_process.__name__} {self._task}` to see why"
        raise GradingError("worker_failed", f"a worker process died (code {self.process.returncode})", hint)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class ProcessPool:
    """Runs one function in worker processes, which start when they are first needed.

    A pool lasts as long as the process, and is used only on the background loop.

    Args:
        task: The function, as `module:function`. Its arguments and its result must be JSON values.
        warm_up: Arguments for a call that each worker makes first, so that no caller pays for imports.
        cpu_seconds: The CPU time after which a call is killed. With 0 there is no limit.
        memory_bytes: The memory that a worker may use. With 0 there is no limit.
        slow_seconds: The CPU time after which a call starts again in a separate queue, so that quick
            calls do not wait behind it. After four times as long, it moves on to a third. With 0 there
            is only one queue.
        slots: How many calls run at once. Each queue of slow calls has its own slots, half as many as this.
    """

    def __init__(
        self,
        task: str,
        *,
        warm_up: Sequence[object] | None = None,
        cpu_seconds: float = 5,
        slow_seconds: float = 0.25,
        memory_bytes: int = worker_process.MEMORY_BYTES,
        slots: int = _DEFAULT_SLOTS,
    ) -> None:
        self._task, self._warm_up, self._memory_bytes = task, json.dumps(warm_up), memory_bytes
        self._cpu_seconds, self._slow_seconds, self._size = cpu_seconds, slow_seconds, slots
        self._reset()
        atexit.register(self._kill_all)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._leave_workers_to_parent)

    async def run(self, *arguments: object, seconds: float | None = None) -> Any:
        """Call the function in a worker, and return its result. Cancelling a slow call kills its worker.

        A large argument can be given as a function that makes it, which is called when a worker is free.

        Raises:
            OverLimitError: The call passed the limit on CPU time or memory.
            TimeoutError: The call ran for `seconds` of real time. Waiting for a worker does not count.
            GradingError: The worker could not start, or died of another cause, such as an exception.
        """
        for slots, slow_seconds in self._queues:
            if "value" in (reply := await self._run_in(slots, arguments, slow_seconds, seconds)):
                break
        return reply["value"]

    def _reset(self) -> None:
        slow, slow_slots = self._slow_seconds, max(self._size // 2, 1)
        # Each queue's slots, and the CPU time after which a call moves on to the next queue.
        self._queues = [
            (_FairSlots(self._size), slow),
            (_FairSlots(slow_slots), slow * _SLOWER_FACTOR),
            (_FairSlots(slow_slots), 0),
        ]
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []

    async def _run_in(
        self, slots: _FairSlots, arguments: Sequence[object], slow_seconds: float, seconds: float | None
    ) -> dict[str, Any]:
        await slots.acquire()
        reply = asyncio.create_task(self._ask_any([arguments, self._cpu_seconds, slow_seconds], seconds))
        reply.add_done_callback(lambda task: task.cancelled() or task.exception())
        reply.add_done_callback(lambda _: slots.release())
        # A call with a `slow_seconds` limit ends soon anyway, so let it finish even if it is cancelled.
        # Killing its worker and starting a new one would cost more.
        return await (asyncio.shield(reply) if slow_seconds else reply)

    async def _ask_any(self, request: list[object], seconds: float | None) -> dict[str, Any]:
        worker = self._take_idle() or await self._start()
        line = json.dumps(request, default=operator.call).encode() + b"\n"
        async with asyncio.timeout(seconds):
            reply = await self._ask_or_stop(worker, line)
        self._idle.append(worker)
        return reply

    def _take_idle(self) -> _Worker | None:
        while self._idle:
            if (worker := self._idle.pop()).process.poll() is None:
                return worker
            self._stop(worker)
        return None

    async def _start(self) -> _Worker:
        worker = _Worker(self._task, self._warm_up, self._memory_bytes)
        self._workers.add(worker)
        await self._ask_or_stop(worker, b"")
        return worker

    async def _ask_or_stop(self, worker: _Worker, request: bytes) -> dict[str, Any]:
        try:
            return await worker.ask(request)
        except BaseException:
            self._stop(worker)
            raise

    def _stop(self, worker: _Worker) -> None:
        self._workers.discard(worker)
        worker.kill()
        worker.requests.close()

    def _kill_all(self) -> None:
        for worker in list(self._workers):
            worker.kill()

    def _leave_workers_to_parent(self) -> None:
        """Close a forked child's copies of the workers' pipes.

        A worker exits when its input is closed, so the child must not keep that input open.
        """
        for worker in self._workers:
            worker.requests.close()
            worker.replies.close()
            worker.process.returncode = 0  # It is not this process's child, so it cannot be waited for.
        self._reset()
