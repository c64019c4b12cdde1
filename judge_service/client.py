"""The HTTP client, whose methods give what a local `Scorer`'s do."""

import asyncio
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import httpx
from pydantic import BaseModel, ValidationError
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential_jitter,
)

from judge_service import loop
from judge_service.errors import InputError, ServiceError
from judge_service.result import Result
from judge_service.rubric import Rubric
from judge_service.sample import Sample

# Well inside a service's default limits, so that a long list is sent in parts.
BATCH_SAMPLES = 250
BATCH_CHARACTERS = 8 * 2**20
MAX_WAIT_SECONDS = 60

AnyRubric = str | Mapping[str, Any] | Rubric
AnySample = Sample | Mapping[str, Any]

_BACKOFF = wait_exponential_jitter(multiplier=0.5, max=15, jitter=0.5)


class _BusyError(ServiceError):
    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds


class Client:
    """Calls a running service. `url` and `key` default to `JUDGE_SERVICE_URL` and `JUDGE_SERVICE_KEY`.

    A rubric is a name that the service knows, or a whole rubric; `judge` is one that the service lists.
    A judge's failure gives a result whose status is `error`. A bad rubric or sample raises `InputError`, and
    a service that refuses the key, or is still busy or absent after `tries` tries, raises `ServiceError`.
    """

    def __init__(
        self, url: str | None = None, *, key: str | None = None, timeout_seconds: float = 900, tries: int = 8
    ) -> None:
        self._url = (url or os.environ.get("JUDGE_SERVICE_URL") or "http://127.0.0.1:8000").rstrip("/")
        if not self._url.startswith(("http://", "https://")):
            raise InputError("url: give a whole URL, such as http://127.0.0.1:8000")
        key = (key or os.environ.get("JUDGE_SERVICE_KEY") or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("key: it holds a character that no header can carry; copy the key again")
        self._headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {key}"} if key else {}
        )
        self._timeout = httpx.Timeout(timeout_seconds, connect=10, pool=None)
        self._tries = tries
        self._connections: dict[int, httpx.AsyncClient] = {}  # by process id, like the loop that they run on

    def score(
        self,
        rubric: AnyRubric,
        sample: AnySample,
        *,
        metrics: Sequence[str] | None = None,
        judge: str | None = None,
        no_images: bool = False,
    ) -> Result:
        return loop.run(self.ascore(rubric, sample, metrics=metrics, judge=judge, no_images=no_images))

    def score_many(
        self,
        rubric: AnyRubric,
        samples: Iterable[AnySample],
        *,
        metrics: Sequence[str] | None = None,
        judge: str | None = None,
        no_images: bool = False,
    ) -> list[Result]:
        """One result for each sample, in order. One that is not valid gets an error result."""
        return loop.run(self.ascore_many(rubric, samples, metrics=metrics, judge=judge, no_images=no_images))

    async def ascore(
        self,
        rubric: AnyRubric,
        sample: AnySample,
        *,
        metrics: Sequence[str] | None = None,
        judge: str | None = None,
        no_images: bool = False,
    ) -> Result:
        answer = await self._post(
            "/v1/score", _request(rubric, metrics, judge, no_images) | {"sample": sample}
        )
        return self._read(answer.get("result", answer))

    async def ascore_many(
        self,
        rubric: AnyRubric,
        samples: Iterable[AnySample],
        *,
        metrics: Sequence[str] | None = None,
        judge: str | None = None,
        no_images: bool = False,
    ) -> list[Result]:
        if isinstance(samples, str | Mapping | Sample):
            raise InputError("give a list of samples, or score a single one with `score`")
        request = _request(rubric, metrics, judge, no_images)
        results: list[Result] = []
        rows = list(samples)
        batches = list(_batches(rows))
        for batch in batches:
            answer = await self._post("/v1/score/batch", request | {"samples": batch})
            results += map(self._read, answer.get("results", [None]))
        return _renumber(results, rows) if len(batches) > 1 else results

    def close(self) -> None:
        """Close the connections. The client can still be used, and opens new ones."""
        if connections := self._connections.pop(os.getpid(), None):
            loop.run(connections.aclose())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)

    async def _post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        """Sending twice is safe: scoring changes nothing, and the judge's verdicts are cached."""
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(_BusyError),
            stop=stop_after_attempt(self._tries),
            wait=_wait,
            reraise=True,
        )
        return await asyncio.wrap_future(loop.submit(retrying(self._send, path, _encode(body))))

    async def _send(self, path: str, content: str) -> dict[str, Any]:
        if (connections := self._connections.get(os.getpid())) is None:
            connections = httpx.AsyncClient(headers=self._headers, timeout=self._timeout)
            self._connections[os.getpid()] = connections
        try:
            response = await connections.post(self._url + path, content=content)
        except httpx.TransportError as error:
            cure = "check that `judge-service serve` is running there"
            raise _BusyError(f"{self._place} did not answer ({error!r}); {cure}") from None
        try:
            answer = dict(response.json())
        except (ValueError, TypeError):
            answer = {}
        if response.status_code == 200 or "result" in answer:
            return answer
        raise self._refusal(response, answer.get("detail") or response.reason_phrase)

    def _refusal(self, response: httpx.Response, detail: str) -> Exception:
        status = response.status_code
        if status in (404, 413, 422):
            return InputError(detail)
        if status in (408, 429, 500, 502, 503, 504):
            wait = response.headers.get("retry-after", "")
            return _BusyError(
                f"{self._place} answered {status}: {detail}", float(wait) if wait.isdecimal() else 0
            )
        cure = "; give the client a `key`, or set JUDGE_SERVICE_KEY" if status == 401 else ""
        return ServiceError(f"{self._place} answered {status}: {detail}{cure}")

    def _read(self, given: Any) -> Result:
        try:
            return Result.model_validate(given)
        except ValidationError:
            cure = "check the URL, and that this package is as new as the service"
            raise ServiceError(f"{self._place} answered with no result; {cure}") from None

    @property
    def _place(self) -> str:
        return str(httpx.URL(self._url).copy_with(userinfo=b""))


def _request(
    rubric: AnyRubric, metrics: Sequence[str] | None, judge: str | None, no_images: bool
) -> dict[str, Any]:
    names = [name.strip() for name in metrics.split(",")] if isinstance(metrics, str) else metrics
    return {"rubric": rubric, "metrics": names, "judge": judge, "no_images": no_images}


def _encode(value: Any) -> str:
    def plain(other: Any) -> Any:
        if isinstance(other, BaseModel):
            return other.model_dump(mode="json", exclude_defaults=True)
        if isinstance(other, Mapping):
            return dict(other)
        return other.tolist() if hasattr(other, "tolist") else str(other)

    return json.dumps(value, default=plain)


def _batches(samples: list[AnySample]) -> Iterator[list[AnySample]]:
    batch: list[AnySample] = []
    size = 0
    for sample in samples:
        length = len(_encode(sample))
        if batch and (len(batch) == BATCH_SAMPLES or size + length > BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(sample)
        size += length
    if batch:
        yield batch


def _renumber(results: list[Result], samples: list[AnySample]) -> list[Result]:
    """The service numbers ids and attempts within each batch; callers need them over the whole list."""
    seen: Counter[str] = Counter()
    numbered = []
    for index, (result, sample) in enumerate(zip(results, samples, strict=True)):
        given = sample.get("id") if isinstance(sample, Mapping) else getattr(sample, "id", None)
        id_ = result.id if given == result.id else index
        numbered.append(result.model_copy(update={"id": id_, "attempt": seen[str(id_)]}))
        seen[str(id_)] += 1
    return numbered


def _wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.seconds if isinstance(error, _BusyError) else 0
    return max(min(asked, MAX_WAIT_SECONDS), _BACKOFF(state))
