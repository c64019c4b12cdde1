"""The labels file that `review` writes and `calibrate` reads, with one row for each label."""

import csv
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from filelock import FileLock

from judge_service.calibration.labels import LabelsFile
from judge_service.errors import InputError
from judge_service.files import write_whole
from judge_service.readers import read_records

COLUMNS = (
    "id",
    "attempt",
    "metric",
    "criterion",
    "label",
    "note",
    "labeller",
    "picked",
    "revised",
    "output_hash",
)
SUFFIXES = (".csv", ".tsv", ".jsonl", ".json")

LabelRow = tuple[str, dict[str, Any]]  # its location, and its cells


def read_labels(paths: Iterable[Path], encoding: str | None = None) -> LabelsFile:
    """The labels in one or more files. A file that is named twice counts once."""
    distinct = {path.resolve(): path for path in paths}.values()
    return LabelsFile(*(read_records(path, encoding=encoding) for path in distinct))


class LabelStore:
    """Reads the file afresh each time, so that other tabs, processes and editors may change it too."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._suffix = path.suffix.lower()
        if self._suffix not in SUFFIXES:
            raise InputError(f"{path}: labels cannot be written to it", f"name it {', '.join(SUFFIXES)}")
        self._lock_path = path.resolve().with_name(f".{path.name}.lock")

    def read(self) -> list[LabelRow]:
        """Return every row, with the user's own columns too.

        Raises:
            InputError: If the file cannot be read whole, or is laid out in another way.
        """
        if not self._has_rows():
            return []
        rows = [(location, _respelled(row)) for location, row in read_records(self.path)]
        if not any("label" in cells for _, cells in rows):
            raise InputError(f'{self.path} has no "label" column to add to', "give {labels} a new file")
        return rows

    @contextmanager
    def editing(self) -> Iterator[list[LabelRow]]:
        """Yield the rows under a lock. If the block ends well, they are on disk when it returns."""
        with FileLock(self._lock_path):
            rows = self.read()
            yield rows
            # Excel needs a byte-order mark to read a table as UTF-8.
            with write_whole(self.path, "utf-8" if "json" in self._suffix else "utf-8-sig") as file:
                self._write(file, [cells for _, cells in rows])

    def _has_rows(self) -> bool:
        lines = self.path.read_bytes().strip().splitlines() if self.path.exists() else []
        is_header = len(lines) == 1 and "json" not in self._suffix and b"label" in lines[0].lower()
        return not is_header and lines not in ([], [b"[]"])

    def _write(self, file: TextIO, rows: list[dict[str, Any]]) -> None:
        if self._suffix == ".json":
            json.dump(rows, file, ensure_ascii=False, indent=1)
        elif self._suffix == ".jsonl":
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        else:
            columns = dict.fromkeys([*(name for row in rows for name in row), *COLUMNS])
            writer = csv.DictWriter(file, columns, dialect="excel-tab" if self._suffix == ".tsv" else "excel")
            writer.writeheader()
            for row in rows:
                writer.writerow(
                    row | {name: _as_text(row.get(name)) for name in ("id", "label", "note", "labeller")}
                )


def _as_text(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a cell as a formula. `calibrate` reads past it."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell


def _respelled(row: dict[str, Any]) -> dict[str, Any]:
    """A spreadsheet's `ID` is our `id`."""
    return {own if (own := name.strip().lower()) in COLUMNS else name: cell for name, cell in row.items()}
