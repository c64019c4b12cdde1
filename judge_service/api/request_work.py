"""Running the work for a request.

The work takes turns with that of other callers, and is cancelled when its caller disconnects.
"""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from fastapi import Request

from judge_service.api.problems import ProblemError
from judge_service.api.service import service_of
from judge_service.execution.process_pool import CALLER

T = TypeVar("T")


async def in_thread(request: Request, work: Callable[..., T], *arguments: object) -> T:
    """Run CPU work whose cost grows with the request's body, unless the caller leaves before its turn."""
    size = len(await request.body())
    return await while_connected(request, service_of(request).in_thread(size, work, *arguments))


async def while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Cancel `work` if the caller disconnects, so that nobody waits or pays for an unread answer."""

    watching: asyncio.Handle | asyncio.Task[None]

    async def expire_on_disconnect() -> None:
        # Once the body has been read, the only message that can arrive is a disconnect.
        await request.receive()
        connected.reschedule(0)

    def watch() -> None:
        nonlocal watching
        watching = asyncio.create_task(expire_on_disconnect())

    CALLER.set(service_of(request).owner or object())
    # Most work ends without ever waiting, and so before the task that would watch over it has to be made.
    watching = asyncio.get_running_loop().call_soon(watch)
    try:
        async with asyncio.timeout(None) as connected:
            return await work
    except TimeoutError:
        if not connected.expired():
            raise
        raise ProblemError(408, "the caller left before the answer") from None
    finally:
        watching.cancel()
