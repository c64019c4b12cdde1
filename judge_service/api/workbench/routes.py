"""The page's files, which need no key, and the calls that only the page makes, which do."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Form, Request, Response

from judge_service.api.access import PAGE_FILES
from judge_service.api.problems import ProblemError
from judge_service.api.service import service_of
from judge_service.api.workbench.dropped import Dropped, Rows, read_dropped
from judge_service.api.workbench.outline import Outline, outline_of
from judge_service.authoring.new import BLANK

router = APIRouter(include_in_schema=False)

# Not guessed, since Windows can call a script text/plain, which a browser refuses as a module.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {path.name: path for path in (Path(__file__).parent / "static").iterdir() if path.suffix in _TYPES}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


@router.get("/")
def page() -> Response:
    return page_file("index.html")


@router.get(PAGE_FILES + "{name}")
def page_file(name: str) -> Response:
    if (path := _FILES.get(name)) is None:
        raise ProblemError(404, "the workbench has no such file; open / for the page")
    return Response(path.read_bytes(), headers=_HEADERS, media_type=_TYPES[path.suffix])


@router.get("/v1/workbench/blank")
def blank() -> Response:
    return Response(BLANK.read_bytes(), media_type="application/yaml; charset=utf-8")


@router.post("/v1/workbench/outline")
def outline(text: Annotated[str, Body(embed=True)]) -> Outline:
    return outline_of(text.encode(errors="replace").decode())  # an editor can hold half an emoji


@router.post("/v1/workbench/samples")
def samples(request: Request, dropped: Annotated[Dropped, Form()]) -> Rows:
    return read_dropped(dropped, service_of(request).settings)
