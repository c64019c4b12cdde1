"""JSON, JSON Lines, and Inspect's `.eval`, which is a zip with a JSON file for each sample."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any
from zipfile import ZipFile

from judge_service.errors import InputError
from judge_service.readers.column_names import FIELD_NAMES, normalize_name
from judge_service.readers.file_rows import (
    MAX_DOCUMENT,
    MAX_ROW,
    MB,
    SAFE_VALUES,
    TOO_LONG,
    BadRow,
    Document,
    Record,
    Row,
)
from judge_service.readers.formats.input_file import InputFile, TextFile, open_zip, read_member
from judge_service.sample import MAX_NESTING

_DECODER = json.JSONDecoder(strict=False)
_COMMENTS = ("//", "```")  # A comment, or the fence of a pasted block.
_FILLER = re.compile(r"(?:[\s\ufeff]++|(?://|```).*+)*+")
_ARRAY = re.compile(r'\[\s*(?:[\[\]{"]|null|$)')
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_BYTES_PER_CONTAINER = 10
_TOO_DENSE = (
    f"the JSON is past the limit of {SAFE_VALUES:,} objects and lists, with more than one in "
    f"{_BYTES_PER_CONTAINER} characters; leave out what is not scored"
)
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
_FIELDS_OF_A_ROW = set().union(
    *FIELD_NAMES["id"],
    {"output", "target", "promptid", "userinput", "instructionidlist"},
    {"spanid", "spancontext", "parentid"},  # A span's lists of events and attributes are not rows.
)

EVAL_HEADERS = ("header.json", "_journal/start.json")  # A run that has not ended has only the second.


def read_json(text: TextFile) -> Document | None:
    """Open JSON or JSON Lines, or return None if the text is neither."""
    start = _FILLER.sub("", text.read(2**16), count=1)
    if _ARRAY.match(start):
        return _read_whole(text)
    lines = [line for _, line in islice(_lines(text), 20)]
    objects = sum(isinstance(_parse_line(line), dict) for line in lines) if len(lines) > 1 else 0
    if objects and (objects >= len(lines) / 2 or isinstance(_parse_line(lines[0]), dict)):
        return Document(
            text.name,
            "JSON Lines",
            rows=lambda: ((f"{text.name}:{number}", _parse_line(line)) for number, line in _lines(text)),
            count=lambda: sum(1 for _ in _lines(text)),
        )
    return _read_whole(text) if start.startswith("{") else None


def parse_record(text: str) -> Record | BadRow:
    """One JSON object, or the reason why the text is not one."""
    if _is_too_dense(text):
        return BadRow(_TOO_DENSE)
    try:
        return _as_record(_DECODER.decode(text))
    except json.JSONDecodeError as error:
        what = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        return BadRow(f"the row is not valid JSON ({what}); correct or remove it")
    except RecursionError:
        return BadRow(_TOO_DEEP)
    except ValueError:
        return BadRow("a number has thousands of digits; put it in quotes")


def _is_too_dense(text: str) -> bool:
    """Whether parsing would take far more memory than the text: `{}` grows from 2 bytes to 64."""
    limit = max(SAFE_VALUES, len(text) // _BYTES_PER_CONTAINER)
    if len(text) <= limit or text.count("{") + text.count("[") <= limit:
        return False
    structure = _STRING.sub("", text)
    return structure.count("{") + structure.count("[") > limit


def _parse_line(line: str | None) -> Record | BadRow:
    return TOO_LONG if line is None else parse_record(line)


def _lines(text: TextFile) -> Iterator[tuple[int, str | None]]:
    for number, line in enumerate(text.lines(), 1):
        if line is None or not (line.isspace() or not line or line.startswith(_COMMENTS)):
            yield number, line


def _as_record(value: Any) -> Record | BadRow:
    if isinstance(value, dict):
        return value
    return BadRow('the row is not an object such as {"output": "..."}; correct or remove it')


def _read_whole(text: TextFile) -> Document:
    if text.file.size > MAX_DOCUMENT:
        raise InputError(
            f"{text.name} is over the limit of {MAX_DOCUMENT // MB:,} MB for JSON", "use JSON Lines"
        )
    values = _values(text, _DECODER)
    if len(values) == 1 and isinstance(values[0], dict) and _is_keyed(values[0]):
        _values(text, json.JSONDecoder(strict=False, object_pairs_hook=partial(_refuse_repeats, text.name)))
    items, wrapper = _unwrap(values[0], text.name) if len(values) == 1 else (values, {})

    def rows() -> Iterator[Row]:
        return ((f"{text.name}: row {number}", _as_record(item)) for number, item in enumerate(items, 1))

    return Document(text.name, "JSON", rows, count=lambda: len(items), wrapper=wrapper)


def _refuse_repeats(name: str, pairs: list[tuple[str, Any]]) -> None:
    """Of two rows under one id, a parser keeps only the last."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f'{name}: "{key[:80]}" stands twice in one object', "remove or rename one")


def _values(text: TextFile, decoder: json.JSONDecoder) -> list[Any]:
    """One value, or several in a row, as `jq` prints them."""
    content = text.read()
    if _is_too_dense(content):
        raise InputError(f"{text.name}: {_TOO_DENSE}")
    values, position = [], 0
    try:
        while (filler := _FILLER.match(content, position)) and filler.end() < len(content):
            value, position = decoder.raw_decode(content, filler.end())
            values.append(value)
    except json.JSONDecodeError as error:
        raise InputError(f"{text.name}:{error.lineno}: not valid JSON {_explain(error)}") from None
    except RecursionError:
        raise InputError(f"{text.name}: {_TOO_DEEP}") from None
    except InputError:
        raise
    except ValueError:
        raise InputError(f"{text.name}: a number has thousands of digits", "put it in quotes") from None
    return values


def _explain(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].strip()
    if not rest or error.msg.startswith("Unterminated"):
        return "(it ends too soon); copy or save the file again"
    if error.doc[: error.pos + 1].rstrip("]}").rstrip().endswith(",") and rest[0] in ",]}":
        return "(a comma follows the last item); remove that comma"
    return f"({error.msg.removesuffix(' at')} at column {error.colno}); correct it there"


def _unwrap(value: Any, name: str) -> tuple[list[Any], Record]:
    """The rows in a JSON value, and what stands beside them."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value], {}
    if table := _from_columns(value):
        return table, {}
    if (key := _key_of_rows(value, name)) is not None:
        rows = value.pop(key)
        return rows if isinstance(rows, list) else _keyed(rows), value
    if _is_keyed(value):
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
    lists = [key for key in lists if key not in _PARTS_OF_A_ROW and not _is_message(value[key][0])]
    if not lists or _FIELDS_OF_A_ROW & set(map(normalize_name, value)):
        return None
    if len(lists) > 1:
        raise InputError(
            f"{name} holds several lists of rows ({', '.join(lists[:5])})", "save one on its own"
        )
    return lists[0]


def _is_object(value: Any) -> bool:
    return isinstance(value, dict)


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and {"role", "content"} <= value.keys()


def _is_numbered(value: Any) -> bool:
    return isinstance(value, dict) and any(key.isdecimal() for key in value)


def _is_keyed(value: Record) -> bool:
    if _is_object(reply := value.get("response", value.get("output"))) and not _is_numbered(reply):
        return False  # This is a single row, whose reply is an object.
    return all(key.isdecimal() for key in value) or all(map(_is_object, value.values()))


def _keyed(value: Record) -> list[Any]:
    """Rows under their ids, or columns of numbered cells, as pandas writes by default."""
    if all(not key.isdecimal() and _is_numbered(item) for key, item in value.items()):
        numbers = dict.fromkeys(number for column in value.values() for number in column)
        return [{key: column.get(number) for key, column in value.items()} for number in numbers]
    return [
        {"id": key} | (item if isinstance(item, dict) else {"answer": item})
        for key, item in value.items()
        if key != "type" or isinstance(item, dict)  # OpenCompass puts the kind of run among its rows.
    ]


def read_eval_zip(file: InputFile) -> Document:
    """Open an Inspect log, with its header as the document's wrapper."""
    with open_zip(file) as archive:
        names = set(archive.namelist())  # A sample that was run again is in the zip twice.
        header = _member(archive, next(name for name in EVAL_HEADERS if name in names))
    samples = sorted((name for name in names if re.fullmatch(r"samples/.+\.json", name)), key=_natural_order)

    def rows() -> Iterator[Row]:
        with open_zip(file) as archive:
            for name in samples:
                yield f"{file.name}: {name}", _member(archive, name)

    wrapper = header if isinstance(header, dict) else {}
    return Document(file.name, "zip", rows, count=lambda: len(samples), wrapper=wrapper)


def _member(archive: ZipFile, name: str) -> Record | BadRow:
    if archive.getinfo(name).file_size > MAX_ROW:
        return TOO_LONG
    return parse_record(read_member(archive, name).decode(errors="replace"))


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)
