"""Turning a request to `POST /v1/jobs`, sent as JSON or as an upload, into an accepted job."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import UploadFile
from pydantic import BaseModel, Field
from starlette.datastructures import FormData

from judge_service.api.problems import ProblemError
from judge_service.api.schemas import MATCH_BY, BatchRequest, ScoringOptions
from judge_service.api.service import Service
from judge_service.attempts import Attempt, Row, settle_rows
from judge_service.errors import InputError
from judge_service.jobs import IdempotencyKey, Job, JobRunner, PinnedJudge, Plan
from judge_service.questions import MatchBy
from judge_service.readers import Source, read_samples
from judge_service.readers.mapping import parse_mapping
from judge_service.readers.targets import Numbering
from judge_service.rubric import Rubric, parse_rubric
from judge_service.rubric.document import MAX_CHARACTERS
from judge_service.rubric.load import decode_rubric
from judge_service.sample import Sample
from judge_service.scorer import Scorer
from judge_service.spec import split_names


class Upload(BaseModel):
    """The fields of a form that say what to read."""

    file: UploadFile = Field(description="Saved outputs, in any format that the command line reads.")
    dataset: UploadFile | None = Field(None, description="Questions and targets, joined by id.")
    encoding: str | None = Field(None, max_length=100)
    number_targets: Numbering | None = None
    match_by: MatchBy | None = Field(None, description=MATCH_BY)


@contextmanager
def open_upload(
    upload: Upload, pairs: Iterable[str], has_options: bool, needs_target: bool, transcripts: bool = False
) -> Iterator[Source]:
    """Read the uploaded files as samples, from temporary copies that are erased on exit."""
    with TemporaryDirectory(prefix="judge-upload-") as folder:
        yield read_samples(
            _copy(upload.file, Path(folder, "file")),
            dataset=_copy(upload.dataset, Path(folder, "dataset")) if upload.dataset else None,
            mapping=parse_mapping(pairs),
            encoding=upload.encoding,
            number_targets=upload.number_targets,
            match_by=upload.match_by,
            has_options=has_options,
            needs_target=needs_target,
            transcripts=transcripts,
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


class JobForm(Upload, ScoringOptions):
    """The fields of a form. They mean what the flags of `judge-service score` mean."""

    model_config = ScoringOptions.model_config | {"strict": False}

    map: list[str] = Field(default_factory=list, description="FIELD=COLUMN, as in output=response.text.")


def form_fields(form: FormData) -> dict[str, Any]:
    """A form's fields, without those left blank. The rubric is a name, or YAML as text or as a file."""
    fields: dict[str, Any] = {}
    for name, value in form.multi_items():
        if not (value if isinstance(value, str) else value.filename or value.size):
            continue
        if name in ("metrics", "map") and isinstance(value, str):
            fields.setdefault(name, []).extend(split_names(value) if name == "metrics" else [value])
        elif fields.setdefault(name, value) is not value:
            raise InputError(f"{name[:80]}: it is given twice; give it once, or submit two jobs")
    rubric = fields.get("rubric")
    if rubric and not isinstance(rubric, str):
        text = decode_rubric(rubric.file.read(4 * MAX_CHARACTERS + 1))
        fields["rubric"] = rubric_as_given(parse_rubric(text))
    elif rubric and ":" in rubric:
        fields["rubric"] = rubric_as_given(parse_rubric(rubric))
    return fields


def fingerprint(request: ScoringOptions) -> str:
    """Hash a request's fields.

    Hashing the raw body would not work, because a form's multipart boundary is different on each try.
    """

    def of_file(upload: UploadFile) -> str:
        digest: str = hashlib.file_digest(upload.file, "sha256").hexdigest()  # type: ignore[call-overload]
        upload.file.seek(0)
        return digest

    given = {name: getattr(request, name) for name in request.model_fields_set}
    return hashlib.sha256(json.dumps(given, sort_keys=True, default=of_file).encode()).hexdigest()


@dataclass
class Submission:
    """Checks one request's samples against the limits, and stores them as a job."""

    jobs: JobRunner
    service: Service
    request: ScoringOptions
    scorer: Scorer
    idempotency_key: IdempotencyKey | None
    _samples: int = 0
    _calls: int = 0

    def of_rows(self, rows: Iterable[Row], source: Source | None = None) -> Job:
        return self.jobs.submit(self._checked(rows), lambda: self._plan(source), self.idempotency_key)

    def of_batch(self, batch: BatchRequest) -> Job:
        return self.of_rows(settle_rows(batch.samples, batch.match_by))

    def of_form(self, form: JobForm) -> Job:
        needs = self.scorer.needs
        try:
            with open_upload(form, form.map, needs.options, needs.target, needs.transcript) as source:
                return self.of_rows(source, source)
        except InputError as error:
            raise InputError(error.describe(name_form_field)) from None

    def _checked(self, rows: Iterable[Row]) -> Iterator[Attempt]:
        """Yield the attempts, checking each one.

        Anything that would be refused later is refused now, before any call is paid for.
        """
        most_samples, most_calls = self.service.settings.max_job_samples, self.service.settings.max_job_calls
        for attempt in self.scorer.attempts(rows):
            self._samples += 1
            if isinstance(attempt.row, Sample):
                self._check_images(attempt.row, attempt)
                self._calls += self.scorer.grading.max_calls([attempt.row])
            if self._samples > most_samples:
                raise _too_big(f"has over {most_samples:,} samples", "JUDGE_MAX_JOB_SAMPLES")
            if self._calls > most_calls:
                raise _too_big(f"could need over {most_calls:,} judge calls", "JUDGE_MAX_JOB_CALLS")
            yield attempt

    def _check_images(self, sample: Sample, attempt: Attempt) -> None:
        if isinstance(self.request, Upload) and not self.scorer.grading.panel:
            # Saved files refer to their images by path, but only a judge would open them, and there is none.
            return
        try:
            self.scorer.grading.check_images(sample)
        except InputError as error:
            raise InputError(f'sample "{attempt.id}": {error}; or set no_images') from None

    def _plan(self, source: Source | None) -> Plan:
        panel = self.scorer.grading.panel
        return Plan(
            rubric=rubric_as_given(self.scorer.rubric),
            metrics=self.request.metrics,
            plugins=self.scorer.grading.setup.plugins or None,
            no_images=self.request.no_images,
            begins_in_thinking=self.scorer.grading.setup.begins_in_thinking,
            judge=PinnedJudge.of(panel) if panel else None,
            calls_a_sample=max(1, ceil(self._calls / self._samples / len(panel.judges))) if panel else 1,
            missing=source.missing if source and self.scorer.rubric.missing == "count" else 0,
            dataset=source.dataset if source and self.scorer.rubric.missing == "count" else None,
            notes=form_notes(source) if source else [],
            owner=self.service.owner,
        )


def rubric_as_given(rubric: Rubric) -> dict[str, Any]:
    return rubric.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude={"examples"})


def _too_big(what: str, setting: str) -> ProblemError:
    return ProblemError(413, f"the job {what}, which is the limit ({setting}); split it into several")


def form_notes(source: Source) -> list[str]:
    """Return notes on how an upload was read, with hints that name form fields."""
    return [f"Read as {source.layout}.", *(note.describe(name_form_field) for note in source.notes)]


def name_form_field(option: str) -> str:
    """Return the name of an option as it should appear in a hint to a caller who sent a form."""
    return option if option.isupper() else f"the form field {option}"
