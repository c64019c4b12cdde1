"""Excel workbooks, and Parquet, which needs the `parquet` extra."""

import warnings
from collections.abc import Iterator, Set
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import islice
from typing import Any

from judge_service.errors import InputError, missing_extra
from judge_service.readers.file_rows import BadRow, Document, Line, Note, Record, Row, StoredNumber
from judge_service.readers.formats.delimited import TOP_ROWS, Header, find_header, grid_records
from judge_service.readers.formats.input_file import InputFile, unpacking

MAX_COLUMNS = 1024
_MAX_ROWS = 2**20
_FULL_CELL = 32_767
_CUT = BadRow("a cell is as long as Excel allows, so its text was cut; save the outputs as JSON Lines")


def read_workbook(file: InputFile, known: Set[str]) -> Document:
    """Open the sheet whose header has the most known column names."""
    with _open_workbook(file, computed=True) as book:
        tops = {sheet.title: _top_lines(sheet) for sheet in book.worksheets}
    headers = {title: header for title, top in tops.items() if (header := find_header(top, known))}
    if not headers:
        raise InputError(f"{file.name} holds no rows", "check that it was saved whole")
    title = max(headers, key=lambda title: headers[title].known)
    if len(headers[title].cells) > MAX_COLUMNS:
        raise InputError(f"{file.name} is past the limit of {MAX_COLUMNS:,} columns", "save it as CSV")
    notes = [
        Note(
            f'{file.name}: the sheet "{title}" was read, and "{other}" was not',
            "to score it, save it on its own",
        )
        for other, header in headers.items()
        if other != title and header.known > 1
    ]
    return Document(
        file.name, "Excel", lambda: _sheet_rows(file, title, headers[title], notes), typed=False, notes=notes
    )


def _sheet_rows(file: InputFile, title: str, header: Header, notes: list[Note]) -> Iterator[Row]:
    def lines(values: Any, formulas: Any) -> Iterator[Line]:
        size = 0  # Many cells may share one stored text.
        for number, cells in _sheet_lines(values, formulas, len(header.cells), _MAX_ROWS):
            file.check_unpacked(size := size + sum(map(len, cells)))
            yield number, _CUT if _FULL_CELL in map(len, cells) else cells

    with _open_workbook(file, computed=True) as values, _open_workbook(file, computed=False) as formulas:
        yield from grid_records(lines(values[title], formulas[title]), header, file.name, notes)


def _top_lines(sheet: Any) -> list[Line]:
    """The rows in which a header is looked for, without their empty last cells."""
    lines = list(_sheet_lines(sheet, sheet, MAX_COLUMNS + 1, TOP_ROWS))
    for _, cells in lines:
        while cells and not cells[-1]:
            cells.pop()
    return list(lines)


@contextmanager
def _open_workbook(file: InputFile, computed: bool) -> Iterator[Any]:
    import openpyxl

    with unpacking(file), file.path.open("rb") as stream:
        with warnings.catch_warnings(action="ignore"):  # The warnings are about styles, which are not read.
            book = openpyxl.load_workbook(stream, read_only=True, data_only=computed)
        with closing(book):
            yield book


def _sheet_lines(values: Any, formulas: Any, width: int, height: int) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, cut to `width`: one styled cell far to the right would widen a row.

    A script saves a reply that starts with = as a formula with no value. Its text is the reply.
    """
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # Some writers state a wrong size.
    rows = zip(
        *(sheet.iter_rows(max_col=width, values_only=True) for sheet in (values, formulas)), strict=True
    )
    empty = None
    for number, (computed, typed) in enumerate(islice(rows, height), 1):
        if typed is empty or typed.count(None) == len(typed):
            empty = typed  # Rows that the file leaves out all come as this one object.
        else:
            yield number, [_as_text(b if a is None else a) for a, b in zip(computed, typed, strict=True)]


def _as_text(value: Any) -> str:
    if isinstance(value, float):
        return StoredNumber(f"{value:.15g}")  # These are the digits that Excel shows.
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value).replace("_x000D_\n", "\n").replace("\r\n", "\n")


def read_parquet(file: InputFile) -> Document:
    """Open a Parquet file, whose rows are streamed."""
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise missing_extra(f"{file.name} is Parquet, which", "parquet") from None

    def records() -> Iterator[Record]:
        with unpacking(file), ParquetFile(file.path) as table:
            size = 0
            for batch in table.iter_batches(batch_rows):
                file.check_unpacked(size := size + batch.nbytes)
                yield from batch.to_pylist()

    def rows() -> Iterator[Row]:
        return ((f"{file.name}: row {number}", record) for number, record in enumerate(records(), 1))

    with unpacking(file), ParquetFile(file.path) as table:
        about = table.metadata
        groups = [about.row_group(index) for index in range(about.num_row_groups)]
        sizes = [group.total_byte_size for group in groups]
        values = sum(group.column(index).num_values for group in groups for index in range(group.num_columns))
        file.check_unpacked(sum(sizes), values)
        _check_lists(file, table)
    # Rows may share one stored text, so each could be as big as its whole group.
    batch_rows = max(1, min(256, file.max_unpacked // max([1, *sizes])))
    return Document(file.name, "Parquet", rows, count=lambda: about.num_rows)


def _check_lists(file: InputFile, table: Any) -> None:
    """Refuse lists that repeat a stored text too often. One row of them may be too big to read at all."""
    from pyarrow.parquet import ParquetFile

    size = 0
    for index, column in enumerate(table.schema):
        if not column.max_repetition_level or "BYTE_ARRAY" not in column.physical_type:
            continue
        with ParquetFile(file.path, metadata=table.metadata, read_dictionary=[column.path]) as packed:
            for group in range(table.num_row_groups):
                chunk = table.metadata.row_group(group).column(index)
                if column.physical_type == "FIXED_LEN_BYTE_ARRAY":
                    file.check_unpacked(size := size + chunk.num_values * column.length)
                elif chunk.has_dictionary_page:
                    for batch in packed.reader.iter_batches(256, [group], column_indices=[index]):
                        file.check_unpacked(size := size + _size_in_full(batch.column(0)))


def _size_in_full(array: Any) -> int:
    """The bytes of the texts in a nested array, with a dictionary's entry counted wherever it is used."""
    import pyarrow
    from pyarrow import compute

    if pyarrow.types.is_dictionary(array.type):
        return compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pyarrow.types.is_struct(array.type):
        return sum(map(_size_in_full, array.flatten()))
    return _size_in_full(array.values) if pyarrow.types.is_nested(array.type) else int(array.nbytes)
