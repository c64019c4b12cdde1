"""The HTTP application: its routes put together, its probes, and its OpenAPI document."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from judge_service.api import job_routes, openrlhf, promptfoo, rubric_routes, score_routes, workbench
from judge_service.api.middleware import RequestMiddleware
from judge_service.api.monitoring import log
from judge_service.api.problems import MEDIA_TYPE, ProblemError, answer_with_problems, documented
from judge_service.api.service import Service, service_of
from judge_service.api.service_settings import ServiceSettings
from judge_service.errors import GradingError, InputError, StoreError
from judge_service.settings import load_settings
from judge_service.version import VERSION


def create_app(settings: ServiceSettings | None = None) -> FastAPI:
    """Make the application. By default, its settings come from the environment."""
    service = Service(settings or load_settings(ServiceSettings))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        warming = asyncio.create_task(warm_up(service))
        async with job_routes.running_jobs(app):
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
    app.add_middleware(RequestMiddleware, service=service)
    answer_with_problems(app)
    # Routes are tried in order, and an included router costs a further step, so the busiest come first.
    app.router.routes[:0] = score_routes.router.routes
    for routes in (job_routes, openrlhf, promptfoo, rubric_routes, workbench):
        app.include_router(routes.router)
    app.include_router(router)
    return app


async def warm_up(service: Service) -> None:
    """Load what the first request would otherwise wait for.

    A judge that cannot start is only logged, since rubrics that need none still work.
    """
    for judge in {judge for panel in service.panels.values() for judge in panel.judges}:
        try:
            await asyncio.to_thread(judge.sender.transport)
        except (GradingError, InputError) as error:
            log.error("%s cannot be used: %s", judge.endpoint.name, error)
        except Exception:
            log.exception("%s cannot be used", judge.endpoint.name)
    gc.freeze()  # Otherwise every full collection walks LiteLLM's million objects.
    service.warm = True


router = APIRouter(tags=["Operations"])
_NO_KEY: dict[str, list[object]] = {"security": []}


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", openapi_extra=_NO_KEY)
async def healthz() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.head("/readyz", include_in_schema=False)
@router.get("/readyz", responses=documented(503), openapi_extra=_NO_KEY)
def readyz(request: Request) -> dict[str, str]:
    """The process has warmed up, and can use its storage. The judge is not asked."""
    service = service_of(request)
    if not service.warm:
        raise ProblemError(503, "the service is still starting; try again in a moment")
    try:
        _check_storage(service)
    except (InputError, StoreError) as error:
        # The error is only logged, because it names paths and hosts, and this route needs no key.
        log.error("not ready: %s", error)
        raise ProblemError(503, "the rubrics or the cache cannot be used; the log says why") from None
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
def metrics(request: Request) -> Response:
    """Prometheus metrics, added up over this server's workers. An owner's key gets only that owner's."""
    service, left = service_of(request), {}
    with suppress(StoreError):  # The other metrics matter most when the store is down.
        for view in (service, *service.owners.values()):
            if view.owner and (budget := view.panel().account.budget):
                left[view.owner] = budget.left_usd()
    return Response(service.metrics.render(left, service.owner), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _check_storage(service: Service) -> None:
    service.catalog.names()
    if any(service.panels):
        service.panel().cache.check_writable()


DESCRIPTION = (
    "Scores what language models wrote, by rubric, with evidence for every score. "
    "Errors are RFC 9457 problem details that name the field and say how to fix it."
)
_SCHEMES = {
    "key": {"type": "http", "scheme": "bearer", "description": "One of JUDGE_SERVICE_KEYS, if any is set."},
    "keyAsPassword": {"type": "http", "scheme": "basic", "description": "The same key, with any user name."},
}
_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}


class DocumentedApp(FastAPI):
    """Adds to the OpenAPI document what FastAPI cannot infer.

    That is the API keys, which our middleware checks, and the media type of errors.
    """

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = _SCHEMES
        document["security"] = [{name: []} for name in _SCHEMES]
        for operations in document["paths"].values():
            for operation in operations.values():
                for status, response in operation["responses"].items():
                    if status >= "400":
                        response["content"] = _PROBLEM
        return document
