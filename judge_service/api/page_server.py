"""A server for a single page that has too many samples to fit in a file."""

from typing import Annotated, Any

from fastapi import FastAPI, Query
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse

from judge_service.web.page import Page


def page_app(page: Page) -> FastAPI:
    app = FastAPI(openapi_url=None)
    # Another site could otherwise read the samples, by pointing its own name at this machine.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])

    @app.get("/")
    def show() -> HTMLResponse:
        return HTMLResponse("".join(page.html(is_served=True)))

    @app.get("/cards")
    def cards(words: str = "", tag: Annotated[list[str] | None, Query()] = None, limit: int = 50) -> Any:
        return page.cards.search(words, tag or [], limit)

    return app
