"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from judge_service.errors import InputError
from judge_service.readers.formats.document import MAX_DOCUMENT, MB, TOO_LONG, Broken, Document, Record, Row
from judge_service.readers.formats.encoding import Text
from judge_service.readers.names import NAMES, fold
from judge_service.sample import MAX_NESTING

_DECODER = json.JSONDecoder(strict=False)
_REMARKS = ("//", "```")  # a comment, or the fence of a pasted block
_FILLER = re.compile(r"(?:[\s\ufeff]++|(?://|```).*+)*+")
_ARRAY = re.compile(r'\[\s*(?:[\[\]{"]|null|$)')
_TOO_DEEP = f"the JSON is nested more than {MAX_NESTING} deep; flatten it"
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


def read_json(text: Text) -> Document | None:
    """None if the text is not JSON."""
    start = _FILLER.sub("", text.start(), count=1)
    if _ARRAY.match(start):
        return _whole(text)
    lines = [line for _, line in islice(_lines(text), 20)]
    objects = sum(isinstance(_parse_line(line), dict) for line in lines) if len(lines) > 1 else 0
    if objects and (objects >= len(lines) / 2 or isinstance(_parse_line(lines[0]), dict)):
        return Document(
            text.name,
            "JSON Lines",
            rows=lambda: ((f"{text.name}:{number}", _parse_line(line)) for number, line in _lines(text)),
            count=lambda: sum(1 for _ in _lines(text)),
        )
    return _whole(text) if start.startswith("{") else None


def parse_record(text: str) -> Record | Broken:
    try:
        return _as_record(_DECODER.decode(text))
    except json.JSONDecodeError as error:
        what = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        return Broken(f"the row is not valid JSON ({what}); mend or remove it")
    except RecursionError:
        return Broken(_TOO_DEEP)
    except ValueError:
        return Broken("a number has thousands of digits; put it in quotes")


def _parse_line(line: str | None) -> Record | Broken:
    return TOO_LONG if line is None else parse_record(line)


def _lines(text: Text) -> Iterator[tuple[int, str | None]]:
    for number, line in enumerate(text.lines(), 1):
        if line is None or not (line.isspace() or not line or line.startswith(_REMARKS)):
            yield number, line


def _as_record(value: Any) -> Record | Broken:
    if isinstance(value, dict):
        return value
    return Broken('the row is not an object such as {"output": "..."}; mend or remove it')


def _whole(text: Text) -> Document:
    if text.file.size > MAX_DOCUMENT:
        raise InputError(
            f"{text.name} is over the limit of {MAX_DOCUMENT // MB:,} MB for JSON; use JSON Lines"
        )
    values = _values(text)
    items, wrapper = _unwrap(values[0], text.name) if len(values) == 1 else (values, {})

    def rows() -> Iterator[Row]:
        return ((f"{text.name}: row {number}", _as_record(item)) for number, item in enumerate(items, 1))

    return Document(text.name, "JSON", rows, count=lambda: len(items), wrapper=wrapper)


def _values(text: Text) -> list[Any]:
    """One value, or several in a row, as `jq` prints them."""
    with text.open() as stream:
        content = stream.read()
    values, position = [], 0
    try:
        while (filler := _FILLER.match(content, position)) and filler.end() < len(content):
            value, position = _DECODER.raw_decode(content, filler.end())
            values.append(value)
    except json.JSONDecodeError as error:
        raise InputError(f"{text.name}:{error.lineno}: not valid JSON {_explain(error)}") from None
    except RecursionError:
        raise InputError(f"{text.name}: {_TOO_DEEP}") from None
    except ValueError:
        raise InputError(f"{text.name}: a number has thousands of digits; put it in quotes") from None
    return values


def _explain(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].strip()
    if not rest or error.msg.startswith("Unterminated"):
        return "(it ends too soon); copy or save the file again"
    if error.doc[: error.pos + 1].rstrip("]}").rstrip().endswith(",") and rest[0] in ",]}":
        return "(a comma follows the last item); remove that comma"
    return f"({error.msg.removesuffix(' at')} at column {error.colno}); mend it there"


def _unwrap(value: Any, name: str) -> tuple[list[Any], Record]:
    """The rows in a JSON value, and what stands beside them."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value], {}
    if (key := _key_of_rows(value, name)) is not None:
        rows = value.pop(key)
        return rows if isinstance(rows, list) else _keyed(rows), value
    if _is_keyed(value):
        return _keyed(value), {}
    return [value], {}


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


def _is_keyed(value: Record) -> bool:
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
