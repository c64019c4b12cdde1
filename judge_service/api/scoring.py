"""One request's samples through a scorer, within the service's limits."""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

from fastapi import Request

from judge_service.api.intake import SMALL_BYTES
from judge_service.api.problems import ProblemError
from judge_service.api.scorer import ServedScorer
from judge_service.api.service import Service, service_of
from judge_service.attempts import Attempt, Row, number_attempts
from judge_service.errors import InputError
from judge_service.result import Result
from judge_service.sample import Gap, Sample, parse_sample

T = TypeVar("T")


async def score_one(request: Request, scorer: ServedScorer, given: object) -> Result:
    """Raises `InputError` if this is no sample that may be scored here."""
    service = service_of(request)
    with service.queue(scorer):
        if int(request.headers.get("content-length", SMALL_BYTES)) >= SMALL_BYTES:
            sample = await asyncio.to_thread(_admit_one, service, scorer, given)
            [result] = await _while_connected(request, scorer.ascore_many([sample]))
        else:
            work = scorer.ascore(_admit_one(service, scorer, given))
            result = await (_while_connected(request, work) if scorer.panel else work)
    service.meters.count_results([result])
    return result


async def score_many(
    request: Request, scorer: ServedScorer, rows: Sequence[Row], *, patient: bool = False
) -> list[Result]:
    """A bad sample fails alone. A `patient` caller waits for a place, where another would be refused."""
    service = service_of(request)
    queue = service.queue(scorer)

    async def score() -> list[Result]:
        return await scorer.ascore_many(await asyncio.to_thread(_admit_many, service, scorer, rows))

    async def score_in_turn() -> list[Result]:
        async with queue.turn():
            return await score()

    if patient:
        results = await _while_connected(request, score_in_turn())
    else:
        with queue:
            results = await _while_connected(request, score())
    service.meters.count_results(results)
    return results


def check_batch(request: Request, field: str, length: int) -> None:
    if length > (limit := service_of(request).settings.max_batch_samples):
        raise ProblemError(
            413,
            f"{field}: there are {length:,}, and the limit is {limit:,} (JUDGE_MAX_BATCH_SAMPLES); "
            "send fewer at once, or use /v1/jobs",
        )


async def _while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Drop `work` if the caller leaves, so that nobody queues or pays for an answer that none will read."""
    working = asyncio.ensure_future(work)
    leaving = asyncio.ensure_future(request.receive())  # the body is read, so only a disconnect can come
    try:
        await asyncio.wait((working, leaving), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ProblemError(408, "the caller left before the answer")
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


def _admit_one(service: Service, scorer: ServedScorer, given: object) -> Sample:
    try:
        sample = parse_sample(given)
        scorer.check_images(sample)
    except InputError as error:
        raise InputError(f"sample: {error}") from None
    service.check_calls(scorer, [sample])
    return sample


def _admit_many(service: Service, scorer: ServedScorer, rows: Sequence[Row]) -> list[Attempt]:
    attempts = [_screen(scorer, attempt) for attempt in number_attempts(rows, scorer.rubric)]
    service.check_calls(scorer, (attempt.row for attempt in attempts if isinstance(attempt.row, Sample)))
    return attempts


def _screen(scorer: ServedScorer, attempt: Attempt) -> Attempt:
    if isinstance(sample := attempt.row, Sample):
        try:
            scorer.check_images(sample)
        except InputError as error:
            return attempt._replace(row=Gap("bad_sample", str(error), attempt.id, sample.metadata))
    return attempt
