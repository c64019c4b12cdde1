"""Rows of cells, from a CSV file or a sheet, to records: where the header is, and what it names."""

from collections import Counter
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass

from judge_service.errors import InputError
from judge_service.readers.formats.document import Broken, Record, Row
from judge_service.readers.names import fold

TOP_ROWS = 30  # how far down a header is looked for

Line = tuple[int, list[str] | Broken]  # a row's number in the file, and its cells


@dataclass(frozen=True)
class Header:
    number: int
    cells: list[str]
    known: int  # how many of its names are understood

    @property
    def names(self) -> list[str]:
        return [cell.strip() for cell in self.cells]


def find_header(top: Iterable[Line], known: Set[str]) -> Header | None:
    """The first row that reads as column names. Titles and remarks may stand above it."""
    rows = [
        Header(number, cells, len({fold(cell) for cell in cells if len(cell) < 100} & known))
        for number, cells in top
        if isinstance(cells, list) and _filled(cells)
    ]
    widest = max((_filled(row.cells) for row in rows), default=0)
    wide = [row for row in rows if _filled(row.cells) > widest / 2]
    candidates = [row for row in rows if row.known > 1] + [row for row in wide[:3] if row.known]
    candidates += [row for row in rows[:3] if row.known] + wide
    return candidates[0] if candidates else None


def records(lines: Iterable[Line], header: Header, name: str) -> Iterator[Row]:
    names = header.names
    if repeated := [column for column, count in Counter(names).items() if column and count > 1]:
        raise InputError(f'{name}:{header.number}: two columns are named "{repeated[0]}"; rename one')
    for number, cells in lines:
        if number <= header.number:
            continue
        if isinstance(cells, Broken):
            yield f"{name}:{number}", cells
        # Files joined end to end repeat their header.
        elif (
            _filled(cells) and cells != header.cells and not (number == header.number + 1 and _is_rule(cells))
        ):
            yield f"{name}:{number}", _record(names, cells)


def _record(names: list[str], cells: list[str]) -> Record | Broken:
    if any(names[len(cells) :]) or _filled(cells[len(names) :]):
        return Broken(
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
