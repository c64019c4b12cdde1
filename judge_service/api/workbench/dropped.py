"""A file that was dropped on the page, as samples. Nothing of it is kept."""

from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory

from fastapi import UploadFile
from pydantic import BaseModel, Field

from judge_service.api.settings import ServiceSettings
from judge_service.api.workbench.outline import Row
from judge_service.errors import InputError
from judge_service.readers import Source, read_samples
from judge_service.readers.targets import Numbering
from judge_service.sample import Gap, Sample

PREVIEW_CHARACTERS = 60


class Dropped(BaseModel):
    """The page's form. `map` has one FIELD=COLUMN a line."""

    file: UploadFile
    dataset: UploadFile | None = None
    map: str = ""
    encoding: str | None = Field(None, max_length=100)
    number_targets: Numbering | None = None
    has_options: bool = False
    needs_target: bool = False


class Rows(BaseModel):
    rows: list[Row]
    notes: list[str]


def read_dropped(dropped: Dropped, settings: ServiceSettings) -> Rows:
    with TemporaryDirectory(prefix="judge-workbench-") as folder:
        source = read_samples(
            _saved(dropped.file, Path(folder, "file")),
            dataset=_saved(dropped.dataset, Path(folder, "dataset")) if dropped.dataset else None,
            mapping=dict(_pair(line) for line in dropped.map.splitlines() if line.strip()),
            encoding=dropped.encoding,
            number_targets=dropped.number_targets,
            has_options=dropped.has_options,
            needs_target=dropped.needs_target,
            name=_name(dropped.file),
            dataset_name=_name(dropped.dataset) if dropped.dataset else None,
            siblings=False,
        )
        return _first_rows(source, settings)


def _first_rows(source: Source, settings: ServiceSettings) -> Rows:
    """As many as one batch may hold, by count and by size."""
    rows: list[Row] = []
    notes = [f"Read as {source.layout}.", *source.notes]
    size = 0
    for given in source:
        if isinstance(given, Gap) and given.kind == "missing":
            continue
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


def _pair(line: str) -> tuple[str, str]:
    field, _, column = map(str.strip, line.partition("="))
    if not (field and column):
        raise InputError("--map: write one FIELD=COLUMN a line, such as output=response.text")
    return field, column


def _name(upload: UploadFile) -> str:
    return (upload.filename or "file")[-200:]


def _saved(upload: UploadFile, path: Path) -> Path:
    with path.open("wb") as file:
        copyfileobj(upload.file, file)
    return path
