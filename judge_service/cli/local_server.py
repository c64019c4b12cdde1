"""Serving a page to the user's own browser, until Ctrl-C."""

import logging
import socket
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from judge_service.cli.terminal import say
from judge_service.errors import InputError

if TYPE_CHECKING:
    from fastapi import FastAPI

    from judge_service.web.page import Page

USUAL_PORT = 8001  # With the same port each time, an open page outlives a restart.

ServeFlag = Annotated[bool, Option("--serve", help="Serve the page, for a run too large for --html.")]


def serve_locally(app: "FastAPI", purpose: str, port: int | None = None) -> None:
    """`purpose` completes the sentence "Open URL to"."""
    import uvicorn

    with _listen(port) as listener, suppress(KeyboardInterrupt):
        say(f"Open http://127.0.0.1:{listener.getsockname()[1]}/ to {purpose}")
        sys.stdout.flush()
        logging.getLogger("judge_service").setLevel(logging.WARNING)
        # Without its lifespan, the service starts no jobs and loads no judge.
        uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="warning", ws="none")).run([listener])


def serve_page(page: "Page") -> None:
    from judge_service.api.page_server import page_app

    serve_locally(page_app(page), "see every sample. Ctrl-C stops the server.")


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise InputError(f"port {port} cannot be used ({error.strerror})", "give another {port}") from None
