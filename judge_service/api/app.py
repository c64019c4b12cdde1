"""The HTTP application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from judge_service.api import jobs, workbench
from judge_service.api.gate import Gate
from judge_service.api.openapi import DESCRIPTION, DocumentedApp
from judge_service.api.problems import answer_with_problems
from judge_service.api.routes import openrlhf, probes, promptfoo, rubrics, score
from judge_service.api.service import Service
from judge_service.api.settings import ServiceSettings
from judge_service.api.shortcut import Shortcut
from judge_service.api.warm import warm_up
from judge_service.settings import load_settings
from judge_service.version import VERSION


def create_app(settings: ServiceSettings | None = None) -> FastAPI:
    """By default the settings come from the environment."""
    service = Service(settings or load_settings(ServiceSettings))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        warming = asyncio.create_task(warm_up(service))
        async with jobs.running_jobs(app):
            yield
        warming.cancel()

    app = DocumentedApp(
        title="judge-service",
        description=DESCRIPTION,
        version=VERSION,
        lifespan=lifespan,
        redoc_url=None,
        # FastAPI's own telemetry would record exceptions' messages, which can quote a sample.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.service = service
    app.add_middleware(Shortcut)
    app.add_middleware(Gate, service=service)
    answer_with_problems(app)
    for routes in (score, jobs, openrlhf, promptfoo, rubrics, probes, workbench):
        app.include_router(routes.router)
    return app
