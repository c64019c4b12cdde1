"""The criteria that a sample brings with it."""

from typing import Any

from pydantic import ValidationError

from judge_service.errors import GradingError
from judge_service.rubric.graders import MAX_CRITERIA, CriteriaFrom, Criterion
from judge_service.sample import Sample, dig


def sample_criteria(source: CriteriaFrom, sample: Sample) -> dict[str, Criterion]:
    """Named by position, since their texts and tags can repeat."""
    paths = {key: path.removeprefix("metadata.") for key, path in source.model_dump().items() if path}
    columns = {key: dig(sample.metadata, path) for key, path in paths.items()}
    asks = columns["ask"]
    if not isinstance(asks, list) or not 0 < len(asks) <= MAX_CRITERIA:
        cure = "add it, or join the questions with --dataset"
        raise _bad(f'"metadata.{paths["ask"]}" must be a list of 1 to {MAX_CRITERIA} criteria; {cure}')
    if columns.get("tag") is None:
        columns.pop("tag", None)
    for key, column in columns.items():
        if not isinstance(column, list) or len(column) != len(asks):
            raise _bad(f'"metadata.{paths[key]}" must be a list of {len(asks)}, one for each criterion')
    criteria = {}
    for index in range(len(asks)):
        fields = {key: _tidy(key, column[index]) for key, column in columns.items()}
        try:
            criteria[f"criterion_{index + 1}"] = Criterion.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            raise _bad(
                f'item {index + 1} of "metadata.{paths[str(problem["loc"][0])]}": {problem["msg"]}'
            ) from None
    return criteria


def _tidy(key: str, value: Any) -> Any:
    if key == "tag" and isinstance(value, list):
        return ", ".join(map(str, value)) or None
    if key in ("max", "weight"):
        try:
            return value if isinstance(value, bool) else float(value)
        except (TypeError, ValueError):
            return str(value)  # refused by the criterion, where a null would pass as a default
    return value


def _bad(reason: str) -> GradingError:
    return GradingError("bad_sample", reason)
