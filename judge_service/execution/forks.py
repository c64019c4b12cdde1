"""Working through a long list on every core.

This process still reads the items and takes their outcomes, in order. Forked copies of it work a little
ahead. If they are killed, the remaining items get no outcome, and the caller does their work as usual.
Only the command line does this, since it is not safe to fork a program that has threads of its own.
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
    """Fork so many processes, and end them after the block.

    Yields:
        A function that passes items on in order, each with what `work` made of it, or with None.
    """
    if not processes or (pool := _fork(work, processes)) is None:
        yield lambda items: zip(items, repeat(None))
        return
    yield partial(_with_outcomes, pool, 2 * processes)
    pool.shutdown()  # After an error or a Ctrl-C nothing waits here, and they end with this process.


def _fork(work: Callable[[Any], Any], count: int) -> Executor | None:
    """None where the system allows no more processes, or has no semaphores for their queues."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import active_children, get_context

    # A Ctrl-C reaches every process, and only this one should act on it. The others inherit the block.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
    try:
        pool = ProcessPoolExecutor(count, get_context("fork"), _start, (work,))
        pool.submit(int)  # The first task forks them all.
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
    # Something is left only if a process was killed, as for lack of memory.
    yield from zip(chain(*batches, items), repeat(None))


def _start(work: Callable[[Any], Any]) -> None:
    """This runs first in each forked process."""
    global _work
    _work = work
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])  # With this, the pool ends its processes.
    gc.freeze()  # A collection would copy every page that is shared with the parent.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
    os._exit(0)


def _work_on(items: bytes) -> bytes:
    return pickle.dumps([_work(item) for item in pickle.loads(items)])
