"""The HTTP application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from judge_service.api.problems import answer_with_problems
from judge_service.api.service import Service
from judge_service.api.settings import ServiceSettings
from judge_service.settings import load_settings
from judge_service.version import VERSION


def create_app(settings: ServiceSettings | None = None) -> FastAPI:
    """By default the settings come from the environment."""
    service = Service(settings or load_settings(ServiceSettings))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield

    app = FastAPI(title="judge-service", version=VERSION, lifespan=lifespan, redoc_url=None)
    app.state.service = service
    answer_with_problems(app)
    return app
