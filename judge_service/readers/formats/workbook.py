"""Excel workbooks."""

import warnings
from collections.abc import Iterator, Set
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import islice
from typing import Any

from judge_service.errors import InputError
from judge_service.readers.formats.document import Document, Row
from judge_service.readers.formats.grid import TOP_ROWS, Header, find_header, records
from judge_service.readers.formats.unpack import File, unpacking


def read_workbook(file: File, known: Set[str]) -> Document:
    """The sheet whose header has the most names that are understood."""
    with _open(file) as book:
        found = {
            sheet.title: find_header(islice(_lines(sheet), TOP_ROWS), known) for sheet in book.worksheets
        }
    headers = {title: header for title, header in found.items() if header}
    if not headers:
        raise InputError(f"{file.name} holds no rows; check that it was saved whole")
    title = max(headers, key=lambda title: headers[title].known)
    others = [f'"{other}"' for other, header in headers.items() if other != title and header.known > 1]
    note = f'Only the sheet "{title}" of {file.name} was read; to score {" or ".join(others)}, save it on its own.'
    return Document(
        file.name,
        "Excel",
        rows=lambda: _rows(file, title, headers[title]),
        typed=False,
        notes=[note] if others else [],
    )


def _rows(file: File, title: str, header: Header) -> Iterator[Row]:
    width = len(header.cells)
    with _open(file) as book:
        lines = ((number, (cells + [""] * width)[:width]) for number, cells in _lines(book[title]))
        yield from records(lines, header, file.name)


@contextmanager
def _open(file: File) -> Iterator[Any]:
    import openpyxl

    with unpacking(file), file.path.open("rb") as stream:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        with closing(book):
            yield book


def _lines(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some writers state a wrong size
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield number, [unescape(_as_text(value)).replace("\r\n", "\n") for value in values]


def _as_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that Excel shows
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
