"""The records that describe a job.

`Plan` and the packed attempts are stored in the database, so later releases must still be able to read them.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings

from judge_service.attempts import Attempt
from judge_service.errors import InputError
from judge_service.judge import Panel
from judge_service.judge.endpoint import Endpoint, find_endpoint
from judge_service.report import Report
from judge_service.result import Dataset, Omittable, Result
from judge_service.sample import Gap, Sample
from judge_service.settings import Asking, Settings

# A worker that knows only format 2 would ignore a job's `begins_in_thinking` and its plug-ins.
JOB_FORMAT = 3

_SECRET_PARTS = re.compile(r"(?<=://)[^/\s]*@|\?.*")


class PinnedJudge(Asking):
    """The judge that a job began with, without any secret. `addresses` has where each model's calls go."""

    models: tuple[str, ...]
    url: str | None
    addresses: tuple[str, ...]

    @classmethod
    def of(cls, panel: Panel) -> Self:
        settings = panel.settings
        return cls(
            models=tuple(map(_public, settings.model)),
            url=settings.url and _public(settings.url),
            addresses=tuple(_address(judge.endpoint) for judge in panel.judges),
            **dict(panel.asking) | {"escalate": settings.escalate and _public(settings.escalate)},
        )

    def panel(self, settings: Settings, present: Sequence[Panel]) -> Panel:
        """Return the panel for this judge.

        It shares its limits with the panels in `present`, which the process already has.
        """
        if same := next((panel for panel in present if self.of(panel) == self), None):
            return same
        endpoints = [
            judge.endpoint for panel in present for judge in (*panel.judges, panel.strong_judge) if judge
        ]
        # A worker can have a key for a server even if JUDGE_MODEL is not set.
        if not endpoints and settings.url:
            endpoints = [find_endpoint("any", settings)]
        # A password is put back into a URL only if the operator's settings still have that same URL.
        urls = {_public(endpoint.url): endpoint.url for endpoint in endpoints if endpoint.url}

        def whole(name: str) -> str:
            model, at, url = name.partition("@http")
            return f"{model}@{urls.get('http' + url, 'http' + url)}" if at else name

        changes = {
            "model": tuple(map(whole, self.models)),
            "escalate": self.escalate and whole(self.escalate),
            "url": urls.get(self.url or "", self.url),
            "api_key": self._key(settings, endpoints),
        }
        asking = {name: getattr(self, name) for name in Asking.model_fields}
        panel = Panel(
            settings.model_copy(update=asking | changes), present[0].pool, account=present[0].account
        )
        if (now := self.of(panel).addresses) != self.addresses:
            raise InputError(
                f"the job began with its judge at {', '.join(self.addresses)}, but calls would now go to "
                f"{', '.join(now)}; put back what changed, such as OPENAI_BASE_URL, or submit the job again"
            )
        return panel

    def _key(self, settings: Settings, endpoints: list[Endpoint]) -> SecretStr | None:
        """Return the key for this judge. JUDGE_API_KEY is sent only to the address it is now set for."""
        ours = set(self.addresses)
        if ours <= set(map(_address, endpoints)):
            return settings.api_key
        # Use a placeholder, because with no key the server would be sent the one in its provider's
        # environment variable.
        return SecretStr("no-key") if len(ours) == 1 and "://" in self.addresses[0] else None


def _address(endpoint: Endpoint) -> str:
    return _public(endpoint.identity.removeprefix(endpoint.model).strip()) or endpoint.provider


def _public(text: str) -> str:
    return _SECRET_PARTS.sub("", text)


ResultCounter = Callable[[Iterable[Result], str | None], None]  # Called with a job's results and its owner.
JobStatus = Literal["queued", "running", "done", "failed", "cancelled"]


class JobSettings(BaseSettings):
    """Each is read from `JUDGE_` and its name in capitals."""

    model_config = Settings.model_config

    # The most jobs that each owner may have queued or running, across all processes.
    max_jobs: PositiveInt = 100
    job_keep_days: PositiveFloat = 30
    job_wait_seconds: PositiveFloat = 6 * 3600
    worker_timeout_seconds: float = Field(5, ge=1)


class Plan(BaseModel):
    """How a job is scored, fixed when it is accepted. `judge` is null if it never calls one."""

    rubric: dict[str, Any]
    metrics: list[str] | None = None
    no_images: bool = False
    begins_in_thinking: Omittable[bool] = None
    judge: PinnedJudge | None = None
    calls_a_sample: int = 1  # The most calls that a sample makes to each judge.
    missing: int = 0
    dataset: Omittable[Dataset] = None
    plugins: Omittable[list[str]] = None  # Each plug-in with its version, so that one job never mixes two.
    notes: list[str] = Field(default_factory=list)
    owner: str | None = None


class Job(BaseModel):
    id: str
    status: JobStatus
    done: int = Field(description="How many results are saved.")
    total: int
    report: Report | None = Field(None, description="Set once the job is done; null in a list of jobs.")
    rubric: str
    reason: str | None = Field(None, description="Why the job failed, or what it is waiting for.")
    notes: list[str] = Field(description="What was assumed in reading the file.")
    created: datetime
    finished: datetime | None
    format_version: int
    owner: Omittable[str] = None


class IdempotencyKey(NamedTuple):
    """Hashes of an Idempotency-Key header and of the request that came with it."""

    key: str
    request: str


class QueueFullError(Exception):
    """As many jobs are queued or running as the limit allows."""


def pack(attempt: Attempt) -> str:
    row = attempt.row
    body = {"gap": vars(row)} if isinstance(row, Gap) else {"sample": row.model_dump(exclude_defaults=True)}
    return json.dumps({"id": attempt.id, "attempt": attempt.number, **body})


def unpack(text: str) -> Attempt:
    packed = json.loads(text)
    if "gap" in packed:
        return Attempt(packed["id"], packed["attempt"], Gap(**packed["gap"]))
    # A sample's extra keys were moved one level down, into its metadata. Validating the metadata again could
    # reject it as nested too deep, so it is added after validation.
    metadata = packed["sample"].pop("metadata", {})
    sample = Sample.model_validate(packed["sample"]).model_copy(update={"metadata": metadata})
    return Attempt(packed["id"], packed["attempt"], sample)
