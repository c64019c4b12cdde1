"""CSV and TSV, and finding the header among rows of cells, which a workbook needs too."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from itertools import islice

from judge_service.errors import InputError
from judge_service.readers.column_names import normalize_name
from judge_service.readers.file_rows import MAX_ROW, BadRow, Document, Line, Note, Record, Row
from judge_service.readers.formats.input_file import TextFile
from judge_service.readers.formats.summary_rows import summary_note, without_summaries

_FENCE = re.compile(r"```\w*\s*")  # It stands around a block that was pasted from a chat.
_SEPARATORS = ",\t;|"
_MAX_REREAD = 1_000_000  # This bounds the lines that are read again after unclosed quotes.
_BAD_QUOTES = BadRow('a quote is not closed, or stands alone in a quoted cell; close it, or write it as ""')

TOP_ROWS = 30  # A header is looked for in this many rows.


@dataclass(frozen=True)
class Header:
    number: int
    cells: list[str]
    known: int  # How many of its names are known column names.

    @property
    def names(self) -> list[str]:
        return [cell.strip() for cell in self.cells]


def read_delimited(text: TextFile, known: Set[str]) -> Document:
    """Open a table with the separator that fits it best. `known` names help to find its header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    separator = max(_SEPARATORS, key=lambda separator: _separator_fit(text, separator, known))
    header = _header(text, separator, known, padded=False)
    # Spaces after a separator are dropped only where the header has them too: an output's own are kept.
    padded = header is not None and all(cell.startswith(" ") for cell in header.cells[1:] or [""])
    if (found := _header(text, separator, known, padded)) is None:
        raise InputError(f"{text.name} holds no rows", "check that it was saved whole")
    return Document(
        text.name,
        "TSV" if separator == "\t" else "CSV",
        rows=lambda: grid_records(_lines(text, separator, padded), found, text.name, text.notes),
        typed=False,
        semicolons=separator == ";",
    )


def _header(text: TextFile, separator: str, known: Set[str], padded: bool) -> Header | None:
    return find_header(islice(_lines(text, separator, padded), TOP_ROWS), known)


def _separator_fit(text: TextFile, separator: str, known: Set[str]) -> tuple[int, int]:
    """How many known names a separator gives the header, and how many rows it makes as wide as the header."""
    top = list(islice(_lines(text, separator, padded=False), TOP_ROWS))
    if (header := find_header(top, known)) is None:
        return 0, 0
    return header.known, sum(
        isinstance(cells, list) and len(cells) == len(header.cells) > 1 for _, cells in top
    )


def _lines(text: TextFile, separator: str, padded: bool) -> Iterator[Line]:
    """Each row's cells. After a bad quote, reading goes on from the next line, so no other row is lost."""
    source = enumerate(text.lines(), 1)
    taken: list[tuple[int, str]] = []
    again: deque[tuple[int, str]] = deque()

    def feed() -> Iterator[str]:
        while entry := again.popleft() if again else next(source, None):
            number, line = entry
            if line is None:
                raise InputError(f"{text.name}:{number}: the line is over the limit of a row", "shorten it")
            if taken or not _FENCE.fullmatch(line):
                taken.append((number, line))
                yield line

    reread = 0
    while reread < _MAX_REREAD:
        try:
            for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=padded, strict=True):
                yield taken[0][0], cells
                taken.clear()
            return
        except csv.Error:
            (number, line), *rest = taken
            # Many programs write TSV with no quoting, so there a quote is only a character.
            yield number, line.rstrip("\n").split("\t") if separator == "\t" else _BAD_QUOTES
            again.extendleft(reversed(rest))
            reread += len(rest)
            taken.clear()
    raise InputError(f"{text.name}: many quotes are not closed", "save it again as CSV")


def find_header(top: Iterable[Line], known: Set[str]) -> Header | None:
    """The first row that reads as column names. Titles and remarks may stand above it."""
    rows = [
        Header(number, cells, len({normalize_name(cell) for cell in cells if len(cell) < 100} & known))
        for number, cells in top
        if isinstance(cells, list) and _filled(cells)
    ]
    widest = max((_filled(row.cells) for row in rows), default=0)
    wide = [row for row in rows if _filled(row.cells) > widest / 2]
    candidates = [row for row in rows if row.known > 1] + [row for row in wide[:3] if row.known]
    candidates += [row for row in rows[:3] if row.known] + wide
    return candidates[0] if candidates else None


def grid_records(lines: Iterable[Line], header: Header, name: str, notes: list[Note]) -> Iterator[Row]:
    """The rows under the header, as records. A row of totals is left out, and named in `notes`."""
    names = header.names
    if repeated := [column for column, count in Counter(names).items() if column and count > 1]:
        raise InputError(f'{name}:{header.number}: two columns are named "{repeated[0]}"', "rename one")

    def leave_out(number: int) -> None:
        if (note := summary_note(f"{name}:{number}")) not in notes:
            notes.append(note)

    body = (line for line in lines if line[0] > header.number and _holds_data(line, header))
    for number, cells in without_summaries(body, names, leave_out):
        yield f"{name}:{number}", cells if isinstance(cells, BadRow) else _record(names, cells)


def _holds_data(line: Line, header: Header) -> bool:
    number, cells = line
    if isinstance(cells, BadRow):
        return True
    # Files joined end to end repeat their header.
    return (
        bool(_filled(cells))
        and cells != header.cells
        and not (number == header.number + 1 and _is_rule(cells))
    )


def _record(names: list[str], cells: list[str]) -> Record | BadRow:
    if any(names[len(cells) :]) or _filled(cells[len(names) :]):
        return BadRow(
            f"the row has {len(cells)} cells and the header has {len(names)}; "
            "give each column a cell, with quotes around text that holds a separator or a line break"
        )
    return {name: cell for name, cell in zip(names, cells, strict=False) if name}


def _is_rule(cells: list[str]) -> bool:
    """The line under a Markdown table's header."""
    return _filled(cells) > 1 and all(
        "--" in cell and not cell.strip(" :-") for cell in cells if cell.strip()
    )


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell and not cell.isspace())
