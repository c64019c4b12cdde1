"""Results as CSV that is safe to open in a spreadsheet: one row a result, and text that stays text."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from judge_service.files import write_whole
from judge_service.result import Result
from judge_service.sample import Sample

MAX_CELL = 32_000  # Excel holds 32,767 UTF-16 units, and spills the rest into other rows.
MAX_COLUMNS = 1000
_OWN_COLUMNS = {*Result.model_fields, *Sample.model_fields, "error"}

# Text that a spreadsheet would run as a formula, or change: dates (3/4, 1-2), times, 007, 1e5, long numbers.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_CHANGED = re.compile(r"\s*(\d+([-/:]\d+){1,2}|\d+\.\d+\.\d+|0\d+|\d+[eE][-+]?\d+|\d{16,})\s*")
_NEGATIVE = re.compile(r"-[0-9]{1,15}(\.[0-9]+)?")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


class Sheet:
    """Rows wait in `spool` until all columns are known, since a later result can bring a new one."""

    def __init__(self, spool: IO[str]) -> None:
        self._spool = spool
        self._columns: dict[str, int] = {}  # Each column, with the index of its part of the row.

    def add(self, result: Result) -> None:
        row = {}
        for rank, part in enumerate(_parts(result)):
            for name, value in part.items():
                if name in self._columns or len(self._columns) < MAX_COLUMNS:
                    self._columns.setdefault(name, rank)
                    row[name] = spreadsheet_cell(value)
        self._spool.write(json.dumps(row) + "\n")

    def write(self, path: Path) -> None:
        names = sorted(self._columns, key=self._columns.__getitem__)
        self._spool.seek(0)
        # Without the byte order mark, Excel reads Turkish and Chinese in the local code page.
        with write_whole(path, "utf-8-sig") as file:
            # All text is quoted, since some spreadsheets also split at a semicolon.
            writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerow(map(spreadsheet_cell, names))
            writer.writerows(map(json.loads(line).get, names) for line in self._spool)


@contextmanager
def open_sheet() -> Iterator[Sheet]:
    """Yield an empty sheet whose rows are buffered in a temporary file."""
    with TemporaryFile("w+", encoding="ascii") as spool:
        yield Sheet(spool)


def _parts(result: Result) -> Iterator[dict[str, Any]]:
    sample = result.sample
    yield {"id": result.id, "attempt": result.attempt, "status": result.status, "score": result.score}
    for name, metric in result.metrics.items():
        prefix = f"metrics.{name}" if name in _OWN_COLUMNS else name
        cells: dict[str, Any] = {prefix: metric.value}
        if result.setup.metrics[name].checks_answer:
            cells[f"{prefix}.answer"] = metric.answer
            cells[f"{prefix}.rule"] = metric.evidence and metric.evidence.rule
        cells[f"{prefix}.reason"] = metric.reason
        for key, criterion in (metric.criteria or {}).items():
            column = f"{prefix}.criteria.{key}"
            cells |= {column: criterion.value, f"{column}.reason": criterion.reason}
            if criterion.ask:
                cells[f"{column}.ask"] = criterion.ask
        yield cells
    yield {"error": result.kind, "reason": result.reason, "finish_reason": sample.finish_reason}
    yield {"saved_score": sample.saved_score.value} if sample.saved_score else {}
    yield {f"metadata.{name}": value for name, value in sample.metadata.items()}
    yield {"target": sample.target, "output": sample.output, "input": sample.input_text}
    yield {"reasoning": sample.reasoning} if sample.reasoning else {}


def spreadsheet_cell(value: Any) -> Any:
    """The value as a spreadsheet will leave it: text that it would run or change gets an apostrophe."""
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
        return value
    text = _CONTROL.sub("\ufffd", value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    if len(units := text.encode("utf-16-le")) > 2 * MAX_CELL:
        text = units[: 2 * MAX_CELL].decode("utf-16-le", "ignore") + " [cut]"
    risky = (_FORMULA.match(text) and not _NEGATIVE.fullmatch(text)) or _CHANGED.fullmatch(text)
    return f"'{text}" if risky else text
