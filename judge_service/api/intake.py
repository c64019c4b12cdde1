"""Reading request bodies within limits: for each one, for all in hand, and for a sender who stalls."""

import asyncio

from starlette.types import Message, Receive

from judge_service.api.problems import ProblemError
from judge_service.api.settings import ServiceSettings

# A body this small is never refused for others' sake, and is worked on without a thread.
SMALL_BYTES = 32_768


class Intake:
    """What all of a process's bodies share."""

    def __init__(self, settings: ServiceSettings) -> None:
        self.settings = settings
        self.held_bytes = 0


class Body:
    """One request's body. Call `release` once the request is answered."""

    def __init__(self, intake: Intake, path: str, receive: Receive) -> None:
        self._intake = intake
        self._receive = receive
        self._setting = "max_upload_bytes" if path == "/v1/jobs" else "max_body_bytes"
        self._patient = path.startswith("/v1/openrlhf/")
        self._size = 0
        self._whole = False

    async def admit(self, declared_size: int) -> None:
        """Before any of it is read. A caller who cannot be turned away waits here."""
        self._check_size(declared_size)
        while self._patient and self._is_crowded(declared_size):
            await asyncio.sleep(0.05)

    async def receive(self) -> Message:
        if self._whole:
            return await self._receive()
        seconds = self._intake.settings.max_body_pause_seconds
        try:
            async with asyncio.timeout(seconds):
                message = await self._receive()
        except TimeoutError:
            detail = f"the body stalled for {seconds:g} seconds; send as many bytes as Content-Length says"
            raise ProblemError(408, detail, {"Connection": "close"}) from None
        self._whole = not message.get("more_body")
        self._take(len(message.get("body", b"")))
        return message

    def release(self) -> None:
        self._intake.held_bytes -= self._size

    def _take(self, size: int) -> None:
        self._size += size
        self._intake.held_bytes += size
        self._check_size(self._size)
        if self._is_crowded(self._size) and not self._patient:
            raise ProblemError(
                503,
                "too many large requests are in hand (JUDGE_MAX_HELD_BYTES); "
                "try again after the time in Retry-After",
            )

    def _is_crowded(self, size: int) -> bool:
        others = self._intake.held_bytes - self._size
        return size > SMALL_BYTES and others > self._intake.settings.max_held_bytes

    def _check_size(self, size: int) -> None:
        if size > (limit := getattr(self._intake.settings, self._setting)):
            cure = "split the file" if self._setting == "max_upload_bytes" else "send less, or use /v1/jobs"
            raise ProblemError(
                413, f"the body is over {limit:,} bytes (JUDGE_{self._setting.upper()}); {cure}"
            )
