"""The dataset's own row, which several tools save beside each output."""

from contextlib import suppress
from typing import Any

from judge_service.readers.formats.document import Record
from judge_service.readers.layouts.base import brief
from judge_service.readers.layouts.cells import as_choices
from judge_service.readers.layouts.columns import option_columns
from judge_service.readers.names import KNOWN, NAMES, fold


def field_of(row: Record, field: str) -> Any:
    """None unless one column is plainly this field's."""
    for rank in NAMES[field]:
        if values := [value for name, value in row.items() if fold(name) in rank]:
            return values[0] if len(values) == 1 else None
    return None


def options_of(row: Record) -> Any:
    with suppress(ValueError, LookupError):
        if isinstance(options := as_choices(row.get("options") or row.get("choices")), list):
            return options
    return None


def lettered_options(row: Record) -> list[Any] | None:
    return [row[column] for column in option_columns(list(row)) if row[column] is not None] or None


def groups_of(row: Record) -> Record:
    return brief({name: value for name, value in row.items() if fold(name) not in KNOWN})
