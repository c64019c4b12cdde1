"""Listing, reading, checking and saving rubrics."""

import re
import sys
from collections.abc import Container
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Request, Response
from pydantic import BaseModel, Field

from judge_service.api import schemas
from judge_service.api.problems import documented
from judge_service.api.request_work import in_thread
from judge_service.api.service import service_of
from judge_service.errors import InputError
from judge_service.rubric import Catalog, Rubric, parse_rubric
from judge_service.rubric.catalog import Origin
from judge_service.rubric.describe import needs, rubric_schema
from judge_service.rubric.load import decode_rubric

# JSON allows these characters unescaped, but YAML rejects them or reads them as line breaks.
_ONLY_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")

router = APIRouter(tags=["Rubrics"])


class Listed(BaseModel):
    name: str
    origin: Origin
    description: str | None = None
    metrics: list[str] = []
    needs: list[str] = Field([], description="The fields of a sample that it reads.")
    error: str | None = Field(None, description="Why its file cannot be used.")


class Listing(BaseModel):
    rubrics: list[Listed]


class Versions(BaseModel):
    name: str
    origin: Origin
    versions: list[int] = Field(description="Oldest first.")


class SavedVersion(BaseModel):
    name: str
    version: int


class Checked(BaseModel):
    valid: Literal[True] = True
    hash: str
    needs: list[str]
    rubric: dict[str, Any] = Field(description="As JSON, ready for a scoring request.")


@router.get("/v1/rubrics")
def list_rubrics(request: Request) -> Listing:
    """Those built in, those in JUDGE_RUBRICS and those saved here."""
    catalog = service_of(request).catalog
    return Listing(rubrics=[_listed(catalog, name) for name in catalog.names()])


@router.post("/v1/rubrics/check", responses=documented(422), openapi_extra=schemas.RUBRIC_BODY)
async def check_rubric(request: Request) -> Checked:
    """Validate YAML text or a JSON object. A 422 lists every mistake, with its line, under `errors`."""
    rubric = await in_thread(request, parse_rubric, await _text_of(request))
    return Checked(hash=rubric.hash, needs=needs(rubric), rubric=_as_json(rubric))


@router.get("/v1/rubrics/{name}", response_model=dict[str, Any], responses=documented(404, 422))
def read_rubric(
    request: Request,
    response: Response,
    name: schemas.RubricName,
    version: int | None = None,
    format: Literal["json", "yaml"] = "json",
) -> Response | dict[str, Any]:
    """The rubric as JSON, or as the text that its author wrote. By default, the latest version."""
    catalog = service_of(request).catalog
    if catalog.origin(name) == "saved":
        version = catalog.versions(name)[-1] if version is None else version
        response.headers["ETag"] = f'"{version}"'
    text = catalog.text(name, version)
    if format == "yaml":
        return Response(text, headers=response.headers, media_type="application/yaml; charset=utf-8")
    return _as_json(parse_rubric(text, name))


@router.put(
    "/v1/rubrics/{name}",
    responses={201: {"model": SavedVersion, "description": "Its first version"}, **documented(409, 412, 422)},
    openapi_extra=schemas.RUBRIC_BODY,
)
async def save_rubric(
    request: Request,
    response: Response,
    name: schemas.NewRubricName,
    if_match: Annotated[
        str | None, Header(description='Save only if this is the latest version, as in `"2"`.')
    ] = None,
) -> SavedVersion:
    """Save YAML text or a JSON object as this name's next version. Earlier versions are kept."""
    catalog, text = service_of(request).catalog, await _text_of(request)
    version = await in_thread(request, catalog.save, name, text, _versions_in(if_match))
    response.headers["ETag"] = f'"{version}"'
    response.status_code = 201 if version == 1 else 200
    return SavedVersion(name=name, version=version)


@router.delete("/v1/rubrics/{name}", status_code=204, responses=documented(404, 409))
def delete_rubric(request: Request, name: schemas.NewRubricName) -> None:
    """Erase every version of a saved rubric. A job that was given it keeps its own copy."""
    service_of(request).catalog.delete(name)


@router.get("/v1/rubrics/{name}/versions", responses=documented(404, 422))
def list_versions(request: Request, name: schemas.RubricName) -> Versions:
    catalog = service_of(request).catalog
    return Versions(name=name, origin=catalog.origin(name), versions=catalog.versions(name))


@router.get("/v1/rubric-schema")
def read_schema() -> dict[str, Any]:
    """The JSON Schema of a rubric, for editors."""
    return rubric_schema()


def _versions_in(if_match: str | None) -> Container[int] | None:
    if if_match is None:
        return None
    if if_match.strip() == "*":
        return range(1, sys.maxsize)
    # A proxy that compresses the response marks its tag as weak.
    tags = (tag.strip().removeprefix("W/").strip('"') for tag in if_match.split(","))
    return {int(tag) for tag in tags if re.fullmatch("[0-9]{1,9}", tag)}


def _listed(catalog: Catalog, name: str) -> Listed:
    origin = catalog.origin(name)
    try:
        rubric = catalog.get(name)
    except InputError as error:
        return Listed(name=name, origin=origin, error=str(error))
    return Listed(
        name=name,
        origin=origin,
        description=rubric.description,
        metrics=[*rubric.metrics],
        needs=needs(rubric),
    )


def _as_json(rubric: Rubric) -> dict[str, Any]:
    return rubric.model_dump(mode="json", exclude_unset=True)


async def _text_of(request: Request) -> str:
    """Return the body as YAML text. This works for any content type, because JSON is also YAML."""
    text = decode_rubric(await request.body())
    if "json" in request.headers.get("content-type", ""):
        return _ONLY_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    return text
