"""Excel workbooks."""

import warnings
from collections.abc import Iterator, Set
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import islice
from typing import Any

from judge_service.errors import InputError
from judge_service.readers.formats.document import Broken, Document, Row
from judge_service.readers.formats.grid import TOP_ROWS, Header, find_header, records
from judge_service.readers.formats.unpack import File, unpacking

_MAX_ROWS = 2**20
_FULL_CELL = 32_767
_CUT = Broken("a cell is as long as Excel allows, so its text was cut; save the outputs as JSON Lines")


def read_workbook(file: File, known: Set[str]) -> Document:
    """The sheet whose header has the most names that are understood."""
    with _open(file, computed=True) as book:
        tops = {sheet.title: list(islice(_lines(sheet, sheet), TOP_ROWS)) for sheet in book.worksheets}
    headers = {title: header for title, top in tops.items() if (header := find_header(top, known))}
    if not headers:
        raise InputError(f"{file.name} holds no rows; check that it was saved whole")
    title = max(headers, key=lambda title: headers[title].known)
    notes = [
        f'{file.name}: the sheet "{title}" was read, and "{other}" was not; to score it, save it on its own.'
        for other, header in headers.items()
        if other != title and header.known > 1
    ]
    return Document(file.name, "Excel", lambda: _rows(file, title, headers[title]), typed=False, notes=notes)


def _rows(file: File, title: str, header: Header) -> Iterator[Row]:
    width = len(header.cells)
    with _open(file, computed=True) as values, _open(file, computed=False) as formulas:
        lines = (
            (number, _CUT if _FULL_CELL in map(len, cells) else (cells + [""] * width)[:width])
            for number, cells in _lines(values[title], formulas[title])
        )
        yield from records(lines, header, file.name)


@contextmanager
def _open(file: File, computed: bool) -> Iterator[Any]:
    import openpyxl

    with unpacking(file), file.path.open("rb") as stream:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(stream, read_only=True, data_only=computed)
        with closing(book):
            yield book


def _lines(values: Any, formulas: Any) -> Iterator[tuple[int, list[str]]]:
    """A script saves a reply that starts with = as a formula with no value. Its text is the reply."""
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # some writers state a wrong size
    rows = zip(values.values, formulas.values, strict=True)
    for number, (computed, typed) in enumerate(islice(rows, _MAX_ROWS), 1):
        yield number, [_as_text(b if a is None else a) for a, b in zip(computed, typed, strict=True)]


def _as_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that Excel shows
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value).replace("_x000D_\n", "\n").replace("\r\n", "\n")
