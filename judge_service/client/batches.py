"""A list of samples as requests that a service will take, and their results as one list again."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from judge_service.attempts import Attempt
from judge_service.errors import InputError
from judge_service.result import Result
from judge_service.sample import Gap, Sample, parse_sample

# Well inside a service's default limits.
BATCH_SAMPLES = 250
BATCH_CHARACTERS = 8 * 2**20


def encode(value: Any) -> str:
    return json.dumps(value, default=_plain, skipkeys=True)


def cleaned(sample: Any) -> Any:
    """As a local scorer would read it, so that JSON can hold it. The service names an invalid one's fault."""
    with suppress(InputError):
        return parse_sample(sample)
    return sample


def with_ids(rows: list[Any]) -> list[Any]:
    """If some have ids, the rest take their index in the whole list, as one in a batch could be an id."""
    if all(row.id is None for row in rows if isinstance(row, Sample)):
        return rows
    return [
        row.model_copy(update={"id": index}) if isinstance(row, Sample) and row.id is None else row
        for index, row in enumerate(rows)
    ]


def split(samples: Iterable[Any]) -> Iterator[list[Any]]:
    batch: list[Any] = []
    size = 0
    for sample in samples:
        length = len(encode(sample))
        if batch and (len(batch) == BATCH_SAMPLES or size + length > BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(sample)
        size += length
    if batch:
        yield batch


def renumber(result: Result, attempt: Attempt) -> Result:
    """The service counts rows and attempts within each batch; callers need them over the whole list."""
    changes: dict[str, Any] = {"id": attempt.id, "attempt": attempt.number}
    if isinstance(attempt.row, Gap):
        reason = {"reason": attempt.row.reason}
        changes |= reason | {
            "metrics": {name: each.model_copy(update=reason) for name, each in result.metrics.items()},
            "sample": result.sample.model_copy(update={"id": attempt.id}),
        }
    elif attempt.row.id is None:
        changes["sample"] = result.sample.model_copy(update={"id": None})
    return result.model_copy(update=changes)


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_defaults=True)
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
