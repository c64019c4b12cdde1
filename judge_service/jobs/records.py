"""What a job is. `Plan` and the packed attempts are stored, so later releases must still read them."""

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

JOB_FORMAT = 2  # A worker that knows only 1 would ignore a job's owner and its samples' tool calls.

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
        """The panel for this judge. It shares its limits with the process's `present` panels."""
        if same := next((panel for panel in present if self.of(panel) == self), None):
            return same
        endpoints = [
            judge.endpoint for panel in present for judge in (*panel.judges, panel.strong_judge) if judge
        ]
        if not endpoints and settings.url:  # A worker needs no JUDGE_MODEL to have a key for a server.
            endpoints = [find_endpoint("any", settings)]
        # A password in a URL is put back only where the operator still gives that very URL.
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
        """JUDGE_API_KEY goes only to the address that it is now set for."""
        ours = set(self.addresses)
        if ours <= set(map(_address, endpoints)):
            return settings.api_key
        # Without a key of its own, a server would be sent the one in its provider's variable.
        return SecretStr("no-key") if len(ours) == 1 and "://" in self.addresses[0] else None


def _address(endpoint: Endpoint) -> str:
    return _public(endpoint.identity.removeprefix(endpoint.model).strip()) or endpoint.provider


def _public(text: str) -> str:
    return _SECRET_PARTS.sub("", text)


ResultCounter = Callable[[Iterable[Result], str | None], None]  # It is given a job's results and owner.
JobStatus = Literal["queued", "running", "done", "failed", "cancelled"]


class JobSettings(BaseSettings):
    """Each is read from `JUDGE_` and its name in capitals."""

    model_config = Settings.model_config

    max_jobs: PositiveInt = 100  # Queued or running, for each owner, over all processes.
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
    # Loose keys moved a level down into the metadata, which must not now count as nested too deep.
    metadata = packed["sample"].pop("metadata", {})
    sample = Sample.model_validate(packed["sample"]).model_copy(update={"metadata": metadata})
    return Attempt(packed["id"], packed["attempt"], sample)
