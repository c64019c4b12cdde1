"""A worker process: it runs one call for each line of its input, within limits on CPU time and memory.

It imports only the standard library and its task, so that it starts quickly. It ends when its input
closes. The operating system enforces the limits where it can, and a thread does so elsewhere.
"""

import faulthandler
import json
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pkgutil import resolve_name
from traceback import walk_stack
from types import FrameType

OVER_LIMIT_EXIT = 75
MEMORY_BYTES = 1 << 30

_HAS_TIMERS = hasattr(signal, "setitimer")  # Windows has no interval timers.
_IMPORTER = "<frozen importlib._bootstrap>"
_WATCH_SECONDS = 0.05
_STUCK_FACTOR = 20  # A call is stuck after this many times its CPU limit in wall-clock time.


class Slow(BaseException):
    """Interrupts a slow call.

    It is not an `Exception`, so that a task's own error handling does not catch it.
    """


class ResourceLimits:
    """The limits on this process's CPU time and memory.

    Creating an instance takes over two signals, so only a worker process may do it.
    """

    def __init__(self, memory_bytes: int) -> None:
        self._deadline = self._max_memory = float("inf")
        self._was_slow = False
        if not (has_limit := not memory_bytes or _limit_memory(memory_bytes)):
            self._max_memory = _peak_memory() + memory_bytes
        if _HAS_TIMERS:
            # Left at its default, this signal ends the process even in the middle of one long multiplication.
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            signal.signal(signal.SIGVTALRM, self._raise_slow)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF, signal.SIGVTALRM])
        if not (_HAS_TIMERS and has_limit):
            threading.Thread(target=self._watch, daemon=True).start()

    @contextmanager
    def cpu_time(self, cpu_seconds: float, slow_seconds: float) -> Iterator[None]:
        """End the process after `cpu_seconds`. Raise `Slow` after `slow_seconds`, unless that is 0."""
        self._was_slow = False
        self._set_timers(cpu_seconds, slow_seconds)
        try:
            yield
        finally:
            self._set_timers(0, 0)
            if self._was_slow:  # A library may have caught the interruption and returned something else.
                raise Slow

    def _raise_slow(self, _: int, frame: FrameType | None) -> None:
        # Do not interrupt an import, because the library might then never load. The timer fires again later.
        if any(caller.f_code.co_filename == _IMPORTER for caller, _ in walk_stack(frame)):
            return
        self._was_slow = True
        raise Slow

    def _set_timers(self, cpu_seconds: float, slow_seconds: float) -> None:
        if _HAS_TIMERS:
            signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
            signal.setitimer(signal.ITIMER_VIRTUAL, slow_seconds, slow_seconds)
        elif cpu_seconds:
            self._deadline = time.process_time() + cpu_seconds
            # One long multiplication can keep the watching thread from running. This fallback then ends the
            # process, which gives the sample an error instead of a score.
            faulthandler.dump_traceback_later(cpu_seconds * _STUCK_FACTOR, exit=True)
        else:
            self._deadline = float("inf")
            faulthandler.cancel_dump_traceback_later()

    def _watch(self) -> None:
        while time.process_time() < self._deadline and _peak_memory() < self._max_memory:
            time.sleep(_WATCH_SECONDS)
        os._exit(OVER_LIMIT_EXIT)


def _limit_memory(size: int) -> bool:
    """Limit the process's memory, and return whether that worked.

    Windows has no such limit, macOS refuses it, and a host may have set its own.
    """
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (size, size))
        return True
    return False


def _peak_memory() -> int:
    """The peak memory in bytes, or 0 where the system does not report it."""
    with suppress(ImportError):
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return 0


def serve(task_name: str, warm_up: str = "null", memory_bytes: str | int = MEMORY_BYTES) -> None:
    """Run calls until the input closes.

    Args:
        task_name: The function to call, as `module:function`.
        warm_up: A JSON list of arguments for a first call, which is made before the limits apply.
        memory_bytes: The limit on memory, or 0 for none.
    """
    # A library's stray print must not be taken for a reply, even if it comes from C code or a subprocess.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    logging.disable()
    if hasattr(os, "nice"):
        # Run at a lower priority than the service's own requests. This changes no score, because the limit
        # counts CPU time.
        os.nice(5)
    sys.set_int_max_str_digits(0)
    task = resolve_name(task_name)
    if (arguments := json.loads(warm_up)) is not None:
        task(*arguments)
    limits = ResourceLimits(int(memory_bytes))

    def send(reply: dict[str, object]) -> None:
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()

    send({"ready": True})
    for line in sys.stdin.buffer:
        send(_call(task, limits, *json.loads(line)))


def _call(
    task: Callable[..., object],
    limits: ResourceLimits,
    arguments: list[object],
    cpu_seconds: float,
    slow_seconds: float,
) -> dict[str, object]:
    try:
        with limits.cpu_time(cpu_seconds, slow_seconds):
            return {"value": task(*arguments)}
    except Slow:
        return {"slow": True}
    except MemoryError:
        os._exit(OVER_LIMIT_EXIT)


if __name__ == "__main__":
    serve(*sys.argv[1:])
