"""Probes and metrics."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from judge_service.api.logs import log
from judge_service.api.problems import ProblemError, documented
from judge_service.api.service import Service, service_of
from judge_service.errors import InputError, StoreError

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
        log.error("not ready: %s", error)  # it names paths and hosts, and this route needs no key
        raise ProblemError(503, "the rubrics or the cache cannot be used; the log says why") from None
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
def metrics(request: Request) -> Response:
    """Prometheus metrics, added up over this server's workers."""
    return Response(service_of(request).meters.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _check_storage(service: Service) -> None:
    service.catalog.names()
    if any(service.panels):
        service.panel().cache.check_writable()
