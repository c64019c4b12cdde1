"""Running the application on uvicorn."""

import asyncio
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, cast

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from judge_service.api import monitoring
from judge_service.api.monitoring import SHARED_FOLDER
from judge_service.api.service_settings import ServiceSettings
from judge_service.errors import InputError
from judge_service.settings import load_settings

# This is longer than proxies and clients keep idle connections open, so that they are the ones to close them.
KEEP_ALIVE_SECONDS = 75


class _HeaderTimeoutProtocol(HttpToolsProtocol):
    """Closes a connection whose headers do not arrive in time. uvicorn alone would wait for ever."""

    def __init__(self, header_seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._header_seconds = header_seconds
        self._header_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # Any byte cancels uvicorn's own timer for idle connections, even if no request follows, so start
        # ours.
        if self.cycle is None or self.cycle.response_complete:
            self._start_timer()

    def on_headers_complete(self) -> None:
        self._stop_timer()
        super().on_headers_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        if self._header_timer is None:
            self._header_timer = self.loop.call_later(self._header_seconds, self.transport.close)

    def _stop_timer(self) -> None:
        if self._header_timer:
            self._header_timer.cancel()
            self._header_timer = None


def run(app: str, host: str, port: int, workers: int = 1) -> None:
    """Serve the factory named `app` until a signal comes and the requests in flight are answered."""
    _check_free(host, port)
    settings = load_settings(ServiceSettings)
    protocol = partial(_HeaderTimeoutProtocol, settings.max_header_seconds)
    if settings.budget is not None:
        # Each worker counts only its own spending, so divide the budget to keep their total within it.
        os.environ["JUDGE_BUDGET"] = str(settings.budget / workers)
    # uvicorn raises the signal again after it has stopped. With the default handler, that would skip all
    # cleanup.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _shared_metrics(workers):
        uvicorn.run(
            app,
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=monitoring.LOG_CONFIG,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            http=cast(type[asyncio.Protocol], protocol),
            ws="none",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_worker_healthcheck=60,  # A worker that is only busy must not be killed.
        )


def _check_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"cannot listen on {host}:{port}: {cause}; give another --host or --port") from None


@contextmanager
def _shared_metrics(workers: int) -> Iterator[None]:
    if workers == 1:
        yield
        return
    with TemporaryDirectory(prefix="judge-service-metrics-") as folder:
        os.environ[SHARED_FOLDER] = folder
        yield
