"""The data model of a rubric, and the functions that load one."""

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
