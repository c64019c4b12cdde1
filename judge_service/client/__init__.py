"""The HTTP client, whose methods give what a local `Scorer`'s do."""

import asyncio
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from judge_service.attempts import Attempt, number_attempts
from judge_service.batching import batches_of
from judge_service.client.connection import Connection, TooLargeError
from judge_service.errors import InputError, ServiceError
from judge_service.execution import loop
from judge_service.questions import MatchBy, settle_samples
from judge_service.result import Result
from judge_service.reward import Score
from judge_service.rubric import Rubric
from judge_service.sample import Gap, Sample, parse_sample
from judge_service.spec import split_names

M = TypeVar("M", bound=BaseModel)

AnyRubric = str | Mapping[str, Any] | Rubric
AnySample = Sample | Mapping[str, Any]

# These are well inside a service's default limits.
BATCH_SAMPLES = 250
BATCH_CHARACTERS = 8 * 2**20


class Client:
    """Scores samples through a running service, with the results that a local `Scorer` gives.

    Args:
        url: The service's address. By default, `JUDGE_SERVICE_URL`, else http://127.0.0.1:8000.
        key: One of the service's keys. By default, `JUDGE_SERVICE_KEY`.
        timeout_seconds: How long to wait for one response.
        tries: How many times to send a request while the service is busy or absent.

    Raises:
        InputError: The URL or the key is malformed.
    """

    def __init__(
        self, url: str | None = None, *, key: str | None = None, timeout_seconds: float = 900, tries: int = 8
    ) -> None:
        url = url or os.environ.get("JUDGE_SERVICE_URL") or "http://127.0.0.1:8000"
        key = key or os.environ.get("JUDGE_SERVICE_KEY") or ""
        self._connection = Connection(url, key.strip(), timeout_seconds, tries)

    def score(
        self,
        rubric: AnyRubric,
        sample: AnySample,
        *,
        metrics: Sequence[str] | None = None,
        judge: str | None = None,
        no_images: bool = False,
        begins_in_thinking: bool | None = None,
    ) -> Result:
        """Score one sample.

        Args:
            rubric: A name that the service knows, or a whole rubric.
            sample: A `Sample`, or a mapping of its fields.
            metrics: The names of the metrics to run. By default, all of them.
            judge: One of the judges that the service lists. By default, its own.
            no_images: Judge the text alone, and ignore the sample's images.
            begins_in_thinking: Whether an output is thinking until it closes the tag.

        Returns:
            The result. If the judge failed, its status is `error` and its score is None.

        Raises:
            InputError: The rubric, the sample or an option is not valid.
            ServiceError: The service refuses the key, or is still busy or absent after every try.
        """
        return loop.run(
            self.ascore(
                rubric,
                sample,
                metrics=metrics,
                judge=judge,
                no_images=no_images,
                begins_in_thinking=begins_in_thinking,
            )
        )

    def score_many(
        self,
        rubric: AnyRubric,
        samples: Iterable[AnySample],
        *,
        metrics: Sequence[str] | None = None,
        judge: str | None = None,
        no_images: bool = False,
        begins_in_thinking: bool | None = None,
        match_by: MatchBy | None = None,
    ) -> list[Result]:
        """Score a list of samples, in as many requests as the service's limits call for.

        Args:
            rubric: A name that the service knows, or a whole rubric.
            samples: Each is a `Sample`, or a mapping of its fields.
            metrics: The names of the metrics to run. By default, all of them.
            judge: One of the judges that the service lists. By default, its own.
            no_images: Judge the text alone, and ignore the samples' images.
            begins_in_thinking: Whether an output is thinking until it closes the tag.
            match_by: What makes two samples one question, as for `Scorer`.

        Returns:
            One result for each sample, in order. A sample that is not valid gets an error result.

        Raises:
            InputError: The rubric or an option is not valid.
            ServiceError: The service refuses the key, or is still busy or absent after every try.
        """
        return loop.run(
            self.ascore_many(
                rubric,
                samples,
                metrics=metrics,
                judge=judge,
                no_images=no_images,
                begins_in_thinking=begins_in_thinking,
                match_by=match_by,
            )
        )

    async def ascore(
        self,
        rubric: AnyRubric,
        sample: AnySample,
        *,
        metrics: Sequence[str] | None = None,
        judge: str | None = None,
        no_images: bool = False,
        begins_in_thinking: bool | None = None,
    ) -> Result:
        """Like `score`, for async code."""
        request = _request(rubric, metrics, judge, no_images, begins_in_thinking) | {
            "sample": _normalize(sample)
        }
        answer = await self._connection.request("POST", "/v1/score", _encode(request))
        return self._read(Result, answer.get("result", answer))

    async def ascore_many(
        self,
        rubric: AnyRubric,
        samples: Iterable[AnySample],
        *,
        metrics: Sequence[str] | None = None,
        judge: str | None = None,
        no_images: bool = False,
        begins_in_thinking: bool | None = None,
        match_by: MatchBy | None = None,
    ) -> list[Result]:
        """Like `score_many`, for async code."""
        rows = settle_samples(_normalize_all(samples), match_by)
        # The service sees only one batch at a time, so it is told that the ids are settled.
        sent = _with_ids(settle_samples(rows, "id"))
        answers = await self._send_all(
            "/v1/score/batch", _request(rubric, metrics, judge, no_images, begins_in_thinking), sent
        )
        results = [result for answer in answers for result in self._results(answer)]
        if len(answers) < 2 and sent == rows and match_by != "id":
            return results
        attempts = number_attempts(rows, await self._fetch_rubric(rubric))
        return [_renumber(*pair) for pair in zip(results, attempts, strict=True)]

    def scores(
        self,
        rubric: AnyRubric,
        samples: Iterable[AnySample],
        *,
        metrics: Sequence[str] | None = None,
        judge: str | None = None,
        no_images: bool = False,
        begins_in_thinking: bool | None = None,
    ) -> list[Score]:
        """Like `score_many`, but the service sends back no samples and no evidence.

        Returns:
            For each sample, in order, an object with its `score`. Where that is None, `flag` is
            "bad_output" or "judge_failed", and `kind` and `reason` say why.
        """
        return loop.run(
            self.ascores(
                rubric,
                samples,
                metrics=metrics,
                judge=judge,
                no_images=no_images,
                begins_in_thinking=begins_in_thinking,
            )
        )

    async def ascores(
        self,
        rubric: AnyRubric,
        samples: Iterable[AnySample],
        *,
        metrics: Sequence[str] | None = None,
        judge: str | None = None,
        no_images: bool = False,
        begins_in_thinking: bool | None = None,
    ) -> list[Score]:
        """Like `scores`, for async code."""
        request, rows = (
            _request(rubric, metrics, judge, no_images, begins_in_thinking),
            _with_ids(_normalize_all(samples)),
        )
        scores: list[Score] = []
        for answer in await self._send_all("/v1/score/batch?scores_only=true", request, rows):
            if "scores" not in answer:
                raise ServiceError("the service is too old to give scores alone; upgrade it")
            scores += (self._read(Score, score) for score in answer["scores"])
        return scores

    def close(self) -> None:
        """Close the connections. The client can still be used, and opens new ones."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)

    async def _send_all(self, path: str, request: dict[str, Any], rows: list[Any]) -> list[dict[str, Any]]:
        """Send the rows in batches, and return the answers. A batch over the service's limits is halved."""

        async def send(batch: list[Any]) -> list[dict[str, Any]]:
            try:
                return [await self._connection.request("POST", path, _encode(request | {"samples": batch}))]
            except TooLargeError:
                if not (half := len(batch) // 2):
                    raise
                return await send(batch[:half]) + await send(batch[half:])

        return [answer for batch in _split(rows) for answer in await send(batch)]

    def _results(self, answer: dict[str, Any]) -> list[Result]:
        return [self._read(Result, given) for given in answer.get("results", [None])]

    async def _fetch_rubric(self, rubric: AnyRubric) -> Rubric:
        if isinstance(rubric, str):
            rubric = await self._connection.request("GET", f"/v1/rubrics/{quote(rubric, safe='')}")
        return self._read(Rubric, rubric)

    def _read(self, kind: type[M], given: Any) -> M:
        try:
            return kind.model_validate(given)
        except ValidationError:
            hint = "check the URL, and that this package is as new as the service"
            location = self._connection.location
            raise ServiceError(f"{location} answered with no {kind.__name__.lower()}; {hint}") from None


def _request(
    rubric: AnyRubric,
    metrics: Sequence[str] | None,
    judge: str | None,
    no_images: bool,
    begins_in_thinking: bool | None,
) -> dict[str, Any]:
    names = split_names(metrics) if isinstance(metrics, str) else metrics
    # An older service refuses a field that it does not know, so this one is sent only where it is set.
    thinking = {} if begins_in_thinking is None else {"begins_in_thinking": begins_in_thinking}
    return {"rubric": rubric, "metrics": names, "judge": judge, "no_images": no_images, **thinking}


def _encode(value: Any) -> str:
    return json.dumps(value, default=_plain, skipkeys=True)


def _normalize(sample: Any) -> Any:
    """Parse a sample as a local scorer would. An invalid one is sent as it is, for the service to explain."""
    with suppress(InputError):
        return parse_sample(sample)
    return sample


def _normalize_all(samples: Iterable[Any]) -> list[Any]:
    if isinstance(samples, str | Mapping | Sample):
        raise InputError("give a list of samples, or score a single one with `score`")
    return list(map(_normalize, samples))


def _with_ids(rows: list[Any]) -> list[Any]:
    """If some rows have ids, give the rest their index, since an index within a batch could equal an id."""
    if all(row.id is None for row in rows if isinstance(row, Sample)):
        return rows
    return [
        row.model_copy(update={"id": index}) if isinstance(row, Sample) and row.id is None else row
        for index, row in enumerate(rows)
    ]


def _split(samples: Iterable[Any]) -> Iterator[list[Any]]:
    return batches_of(samples, lambda sample: len(_encode(sample)), BATCH_SAMPLES, BATCH_CHARACTERS)


def _renumber(result: Result, attempt: Attempt) -> Result:
    """The service counts rows and attempts within each batch; callers need them over the whole list."""
    changes: dict[str, Any] = {"id": attempt.id, "attempt": attempt.number}
    if isinstance(attempt.row, Gap):
        reason = {"reason": attempt.row.reason}
        changes |= reason | {
            "metrics": {name: metric.model_copy(update=reason) for name, metric in result.metrics.items()},
            "sample": result.sample.model_copy(update={"id": attempt.id}),
        }
    else:
        own = {"id": attempt.row.id, "metadata": attempt.row.metadata}
        changes["sample"] = result.sample.model_copy(update=own)
    return result.model_copy(update=changes)


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_defaults=True)
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
