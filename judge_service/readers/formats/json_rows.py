"""Where the rows are in one JSON value: under a key, under their ids, or in columns."""

from typing import Any

from judge_service.errors import InputError
from judge_service.readers.formats.document import Record
from judge_service.readers.names import NAMES, fold

_ROWS_UNDER = (
    "predictions",
    "samples",
    "example",
    "examples",
    "questions",
    "details",
    "results",
    "data",
    "rows",
)
_PARTS_OF_A_ROW = {"messages", "conversations", "choices", "options", "input", "prompt", "origin_prompt"}
_MARKS_OF_A_ROW = set().union(*NAMES["id"], {"output", "target"})


def unwrap(value: Any, name: str) -> tuple[list[Any], Record]:
    """The rows in a JSON value, and what stands beside them."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value], {}
    if table := _from_columns(value):
        return table, {}
    if (key := _key_of_rows(value, name)) is not None:
        rows = value.pop(key)
        return rows if isinstance(rows, list) else _keyed(rows), value
    if is_keyed(value):
        return _keyed(value), {}
    return [value], {}


def _from_columns(value: Record) -> list[Any] | None:
    """A list for each column, or the names and the rows apart, as pandas writes with `orient="split"`."""
    if not all(isinstance(item, list) for item in value.values()):
        return None
    if value.keys() - {"index"} == {"columns", "data"}:
        names, rows = list(map(str, value["columns"])), value["data"]
    elif len(value) > 1 and len(set(map(len, value.values()))) == 1:
        names, rows = list(value), list(map(list, zip(*value.values(), strict=True)))
        if len(rows) < 2 or any(map(_is_object, rows[0])):
            return None
    else:
        return None
    whole = (row if isinstance(row, list) and len(row) == len(names) else None for row in rows)
    return [row and dict(zip(names, row, strict=True)) for row in whole]


def _key_of_rows(value: Record, name: str) -> str | None:
    lists = [key for key, item in value.items() if isinstance(item, list) and any(map(_is_object, item))]
    for key in _ROWS_UNDER:
        if key in lists or value.get(key) == [] or _is_numbered(value.get(key)):
            return None if "output" in value else key
    lists = [key for key in lists if key not in _PARTS_OF_A_ROW]
    if not lists or _MARKS_OF_A_ROW & set(map(fold, value)):
        return None
    if len(lists) > 1:
        raise InputError(f"{name} holds several lists of rows ({', '.join(lists[:5])}); save one on its own")
    return lists[0]


def _is_object(value: Any) -> bool:
    return isinstance(value, dict)


def _is_numbered(value: Any) -> bool:
    return isinstance(value, dict) and any(key.isdecimal() for key in value)


def is_keyed(value: Record) -> bool:
    return all(key.isdecimal() for key in value) or all(map(_is_object, value.values()))


def _keyed(value: Record) -> list[Any]:
    """Rows under their ids, or columns of numbered cells, as pandas writes by default."""
    if all(not key.isdecimal() and _is_numbered(item) for key, item in value.items()):
        numbers = dict.fromkeys(number for column in value.values() for number in column)
        return [{key: column.get(number) for key, column in value.items()} for number in numbers]
    return [
        {"id": key} | (item if isinstance(item, dict) else {"answer": item})
        for key, item in value.items()
        if key != "type" or isinstance(item, dict)  # OpenCompass puts the kind of run among its rows
    ]
