"""Uploaded files as samples, for jobs and for the workbench."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory

from fastapi import UploadFile
from pydantic import BaseModel, Field

from judge_service.readers import Source, read_samples
from judge_service.readers.mapping import parse_mapping
from judge_service.readers.targets import Numbering


class Upload(BaseModel):
    """The fields of a form that say what to read."""

    file: UploadFile = Field(description="Saved outputs, in any format that the command line reads.")
    dataset: UploadFile | None = Field(None, description="Questions and targets, joined by id.")
    encoding: str | None = Field(None, max_length=100)
    number_targets: Numbering | None = None


@contextmanager
def open_upload(
    upload: Upload, pairs: Iterable[str], has_options: bool, needs_target: bool
) -> Iterator[Source]:
    """The source reads copies, which are erased at the end."""
    with TemporaryDirectory(prefix="judge-upload-") as folder:
        yield read_samples(
            _copy(upload.file, Path(folder, "file")),
            dataset=_copy(upload.dataset, Path(folder, "dataset")) if upload.dataset else None,
            mapping=parse_mapping(pairs),
            encoding=upload.encoding,
            number_targets=upload.number_targets,
            has_options=has_options,
            needs_target=needs_target,
            name=_name(upload.file, "file"),
            dataset_name=_name(upload.dataset, "dataset") if upload.dataset else None,
            siblings=False,
        )


def _copy(upload: UploadFile, path: Path) -> Path:
    with path.open("wb") as file:
        copyfileobj(upload.file, file)
    return path


def _name(upload: UploadFile, field: str) -> str:
    return (upload.filename or field)[-200:]
