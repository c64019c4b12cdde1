"""The page's static files, which need no key, and the routes that only the page calls, which do."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Form, Request, Response
from pydantic import BaseModel

from judge_service.api import score_routes
from judge_service.api.access import PAGE_FILES
from judge_service.api.problems import ProblemError
from judge_service.api.request_work import in_thread
from judge_service.api.schemas import ScoreRequest
from judge_service.api.service import service_of
from judge_service.api.service_settings import ServiceSettings
from judge_service.api.submissions import Upload, open_upload, rubric_as_given
from judge_service.api.workbench.rubric_outline import Outline, Row, outline_of
from judge_service.authoring.examples import DATA_URIS_ONLY
from judge_service.authoring.new import BLANK
from judge_service.errors import GradingError, InputError
from judge_service.execution import loop
from judge_service.judge.pool import cancel_abandoned_calls
from judge_service.readers import Source
from judge_service.readers.column_names import FIELD_NAMES, normalize_name
from judge_service.readers.file_rows import Document
from judge_service.readers.formats import open_document
from judge_service.readers.layouts import find_layout
from judge_service.readers.layouts.plain_tables import Table
from judge_service.readers.traces import with_traces_as_rows
from judge_service.report import summarize
from judge_service.report.summary import Doubt
from judge_service.result import Result
from judge_service.rubric import parse_rubric, validate_rubric
from judge_service.sample import Gap, Sample, parse_sample
from judge_service.web import STATIC
from judge_service.web.result_view import ResultView, result_view
from judge_service.web.run_images import data_uris

PREVIEW_CHARACTERS = 60
MAX_PATHS = 500
MAX_PATH_DEPTH = 6

router = APIRouter(include_in_schema=False)

# `mimetypes` is not used: on Windows it can give text/plain for a script, which browsers refuse to run.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {path.name: path for path in STATIC.iterdir() if path.suffix in _TYPES}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class SamplesForm(Upload):
    """The files that were dropped on the page, and how to read them. `map` has one FIELD=COLUMN a line."""

    map: str = ""
    has_options: bool = False
    needs_target: bool = False
    transcripts: bool = False


class Reweighing(BaseModel):
    text: str
    metrics: list[str]
    result: Result


class Columns(BaseModel):
    """A file's columns, and the signs by which the page tells outputs from a dataset."""

    paths: list[str]
    outputs: Literal["named", "answer", "none"]  # an `answer` column may be a model's, or a dataset's
    question_columns: int


class SampleCriterion(BaseModel):
    name: str
    ask: str
    weight: float
    tag: str


class Preview(BaseModel):
    """What the page shows of a sample before it is scored, beyond its plain fields."""

    criteria: dict[str, list[SampleCriterion]]  # those that it brings, by metric
    turns: list[tuple[str, str]]  # each message's role, and its text with any tool calls


class Rows(BaseModel):
    rows: list[Row]
    notes: list[str]


@router.get("/")
def page(request: Request) -> Response:
    """During a review, that is the first page, and the rubrics are at `/?rubrics`."""
    in_review = hasattr(request.app.state, "review") and "rubrics" not in request.query_params
    return page_file("review.html" if in_review else "index.html")


@router.get(PAGE_FILES + "{name}")
def page_file(name: str) -> Response:
    if (path := _FILES.get(name)) is None:
        raise ProblemError(404, "the workbench has no such file; open / for the page")
    return Response(path.read_bytes(), headers=_HEADERS, media_type=_TYPES[path.suffix])


@router.get("/v1/workbench/blank")
def blank() -> Response:
    return Response(BLANK.read_bytes(), media_type="application/yaml; charset=utf-8")


@router.post("/v1/workbench/outline")
async def outline(request: Request, text: Annotated[str, Body(embed=True)]) -> Outline:
    whole = text.encode(errors="replace").decode()  # an editor can hold half an emoji
    return await in_thread(request, outline_of, whole)


@router.post("/v1/workbench/score")
async def score(request: Request, body: ScoreRequest) -> Response:
    """Like `/v1/score`, but a caller who leaves has pressed Stop, so the next try must not join its calls."""
    token = cancel_abandoned_calls.set(True)
    try:
        return await score_routes.score(request, body)
    finally:
        cancel_abandoned_calls.reset(token)


@router.post("/v1/workbench/view")
async def view(request: Request, body: Reweighing) -> ResultView:
    """The result under the weights that are now in the rubric's text. No grader or judge is called."""
    rubric = await in_thread(request, parse_rubric, body.text.encode(errors="replace").decode())
    scorer = await service_of(request).scorer(rubric_as_given(rubric), body.metrics)
    return result_view(body.result, scorer.grading.reweigh(body.result))


@router.post("/v1/workbench/images")
def images(body: ScoreRequest) -> list[str]:
    """A sample's images as a judge is sent them. Only those that the page sent as data URIs are read."""
    try:
        return loop.run(data_uris(DATA_URIS_ONLY, parse_sample(body.sample).all_images))
    except GradingError:  # The card then only says how many there were.
        return []


@router.post("/v1/workbench/doubts")
def doubts(result: Result) -> list[Doubt]:
    """The doubts of a report on this one result. One sample cannot tell that no sample has a field."""
    return [doubt for doubt in summarize([result]).doubts if doubt.kind != "unknown_group"]


@router.post("/v1/workbench/preview")
def preview(body: ScoreRequest) -> Preview:
    sample, criteria = parse_sample(body.sample), {}
    for metric_name, metric in validate_rubric(body.rubric).metrics.items():
        with suppress(GradingError):  # Scoring will say what is wrong with them.
            criteria[metric_name] = [
                SampleCriterion(
                    name=name, ask=question.ask, weight=question.weight, tag=", ".join(question.tags)
                )
                for name, question in metric.spec.questions(sample).items()
                if name not in metric.spec.questions()
            ]
    is_chat = isinstance(sample.input, list) or sample.output_messages
    return Preview(
        criteria=criteria, turns=[(turn.role, turn.shown) for turn in sample.conversation if is_chat]
    )


@router.post("/v1/workbench/columns")
def columns(form: Annotated[Upload, Form()]) -> Columns:
    with TemporaryDirectory(prefix="judge-upload-") as folder:
        (copy := Path(folder, "file")).write_bytes(form.file.file.read())
        document = with_traces_as_rows(open_document(copy, encoding=form.encoding, name=form.file.filename))
        paths = (path for record in document.head for path in _paths(record, MAX_PATH_DEPTH))
        names = set(map(normalize_name, document.columns))
        ranks = (rank for field in ("input", "choices", "target", "images") for rank in FIELD_NAMES[field])
        return Columns(
            paths=list(dict.fromkeys([*document.columns, *paths]))[:MAX_PATHS],
            outputs=_outputs_in(document),
            question_columns=sum(len(names & rank) for rank in ranks),
        )


def _paths(value: object, depth: int) -> Iterator[str]:
    """The dotted paths into a record. Of a list of objects, only the first and the last are followed."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = {"0": value[0], "-1": value[-1]} if len(value) > 1 else {"0": value[0]}
    if isinstance(value, dict) and depth:
        for key, item in value.items():
            yield key
            yield from (f"{key}.{path}" for path in _paths(item, depth - 1))


def _outputs_in(document: Document) -> Literal["named", "answer", "none"]:
    try:
        layout = find_layout(document, {}, has_dataset=False)
    except InputError:
        # Several columns of outputs are refused too, until the user picks one.
        named = FIELD_NAMES["output"][0].intersection(map(normalize_name, document.columns))
        return "named" if named else "none"
    column = normalize_name(layout.found["output"]) if type(layout) is Table else ""
    return "answer" if any(column in rank for rank in FIELD_NAMES["target"]) else "named"


@router.post("/v1/workbench/samples")
def samples(request: Request, form: Annotated[SamplesForm, Form()]) -> Rows:
    """Read dropped files as samples. Nothing of them is kept."""
    pairs = filter(str.strip, form.map.splitlines())
    try:
        with open_upload(form, pairs, form.has_options, form.needs_target, form.transcripts) as source:
            return _first_rows(source, service_of(request).settings)
    except InputError as error:
        raise InputError(_name_controls(error.describe(_name_option))) from None


def _name_option(option: str) -> str:
    return {"dataset": "the “Dataset…” button", "map": "“Reading options”"}.get(
        option, option if option.isupper() else f"“Reading options” ({option})"
    )


def _name_controls(message: str) -> str:
    """A hint gives an option's value as it would be typed, where the page has a list or a button."""
    message = re.sub(r"“Reading options”=([\w.]+)=", r"“Reading options” (\1): ", message)
    return re.sub(r"(?<=\)): COLUMN[.\w]*|(?<=button)=FILE", "", message)


def _first_rows(source: Source, settings: ServiceSettings) -> Rows:
    """Read as many samples as one batch may hold, by count and by size."""
    rows: list[Row] = []
    notes = [
        f"Read as {source.layout}.",
        *(_name_controls(note.describe(_name_option)) for note in source.notes),
    ]
    size = 0
    for given in source.present():
        if len(rows) == settings.max_batch_samples or size > settings.max_body_bytes:
            notes.append(f"Only the first {len(rows):,} are listed; `judge-service score` takes them all.")
            break
        rows.append(row := _row(given))
        size += len(row.sample or "")
    return Rows(rows=rows, notes=notes)


def _row(given: Sample | Gap) -> Row:
    if isinstance(given, Gap):
        return Row(label=f"{'?' if given.id is None else given.id} · no sample", error=given.reason)
    preview = " ".join((given.input_text or given.output)[:PREVIEW_CHARACTERS].split())
    return Row(label=f"{given.id} · {preview}", sample=given.model_dump_json(exclude_defaults=True))
