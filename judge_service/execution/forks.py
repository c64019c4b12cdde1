"""Working through a long list on every core.

This process still reads the items and receives their outcomes in order, while forked copies of it work a
little ahead. If the copies are killed, the remaining items get no outcome, and the caller does their work as
usual. Only the command line uses this, because it is not safe to fork a program that has threads of its own.
"""

import gc
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice, repeat
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

BATCH_ITEMS = 256
BATCH_BYTES = 2**20

_work: Callable[[Any], Any]  # This is set in each forked process.


@contextmanager
def working_ahead(
    work: Callable[[Item], Outcome], processes: int
) -> Iterator[Callable[[Iterator[Item]], Iterator[tuple[Item, Outcome | None]]]]:
    """Fork this many processes, and shut them down at the end of the block.

    Yields:
        A function that takes items and yields them in order, each with the result of `work` for it, or with
        None if no fork worked on it.
    """
    # An earlier file of the same command may have started the judge's thread.
    if not processes or threading.active_count() > 1 or (pool := _fork(work, processes)) is None:
        yield lambda items: zip(items, repeat(None))
        return
    yield partial(_with_outcomes, pool, 2 * processes)
    # This is skipped after an error or Ctrl-C, so nothing waits for the forks. They exit with this process.
    pool.shutdown()


def _fork(work: Callable[[Any], Any], count: int) -> Executor | None:
    """Start a pool of forked processes.

    Return None if the system allows no more processes, or has no semaphores for their queues.
    """
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import active_children, get_context

    # Ctrl-C reaches every process, but only this one should act on it. So block the signals while forking,
    # and the forks inherit the blocked state.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
    try:
        pool = ProcessPoolExecutor(count, get_context("fork"), _start, (work,))
        pool.submit(int)  # Submitting the first task forks all of the processes.
    except (OSError, RuntimeError):
        for process in active_children():
            process.kill()
        return None
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT, signal.SIGTERM])
    return pool


def _with_outcomes(pool: Executor, most_in_flight: int, items: Iterator[Item]) -> Iterator[tuple[Item, Any]]:
    batches: deque[list[Item]] = deque()
    futures: deque[Future[bytes]] = deque()
    size = 8
    with suppress(BrokenExecutor):
        while (batch := list(islice(items, size))) or batches:
            if batch:
                batches.append(batch)
                futures.append(pool.submit(_work_on, pickled := pickle.dumps(batch)))
                # Large items go in smaller batches, which bounds the memory.
                size = max(1, min(2 * size, BATCH_ITEMS, size * BATCH_BYTES // len(pickled)))
            if not batch or len(batches) > most_in_flight:
                outcomes = pickle.loads(futures.popleft().result())
                yield from zip(batches.popleft(), outcomes, strict=True)
    # Items are left over only if a process was killed, for example because memory ran out.
    yield from zip(chain(*batches, items), repeat(None))


def _start(work: Callable[[Any], Any]) -> None:
    """This runs first in each forked process."""
    global _work
    _work = work
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # The pool uses SIGTERM to end its processes.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    gc.freeze()  # A garbage collection would copy every memory page that is shared with the parent.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
    os._exit(0)


def _work_on(items: bytes) -> bytes:
    return pickle.dumps([_work(item) for item in pickle.loads(items)])
