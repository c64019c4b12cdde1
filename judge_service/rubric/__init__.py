"""The rubric's model, and loading it."""

from judge_service.rubric.catalog import Catalog, ReadOnlyError
from judge_service.rubric.load import RubricError, parse_rubric, read_rubric, validate_rubric
from judge_service.rubric.model import Metric, Rubric

__all__ = [
    "Catalog",
    "Metric",
    "ReadOnlyError",
    "Rubric",
    "RubricError",
    "parse_rubric",
    "read_rubric",
    "validate_rubric",
]
