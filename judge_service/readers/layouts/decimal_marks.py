"""Reading numbers such as 1,375 and 1.250 by the convention that the rest of their column follows."""

import re
from collections import Counter
from functools import cached_property
from typing import Any, Literal

from judge_service.readers.file_rows import Document, Note, StoredNumber
from judge_service.readers.layouts.layout import value_at

Mark = Literal["point", "comma", "unknown"]

# A number may have a sign or a currency before it, and a unit after it.
_AMOUNT = re.compile(r"(?P<before>[-+−$€£₺% ]{0,4})(?P<digits>\d[\d.,]*\d)(?P<after>[^\d\\,]{0,12})")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# The first pattern that matches a cell's digits says what the cell shows.
_SIGNS = {
    "comma": re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+,\d+|\d+,0\d+|0,\d{3,}"),
    "point": re.compile(r"\d+\.\d+|[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"),
    "comma or list": re.compile(r"\d+,\d+|[1-9]\d{0,2}(?:\.\d{3})+"),
}
_LIST_OR_FORMULA = re.compile(r"\d, ?-\d|\d, \d|\d,\d+,\d|\\[a-z]")
_CLEAR_MAJORITY = 3  # One convention wins if this many times as many cells show it.


def is_ambiguous(cell: Any) -> bool:
    """Whether a cell is a number whose one mark may be a decimal mark, or may group thousands."""
    amount = _amount(cell)
    return amount is not None and bool(_AMBIGUOUS.fullmatch(amount["digits"]))


class DecimalMarks:
    """One column's convention. The column is read only once an ambiguous number is met in it."""

    def __init__(self, document: Document, column: str) -> None:
        self._document, self._column = document, column

    def rewrite(self, cell: str) -> str | None:
        """An ambiguous number as the graders read it, or None if the column does not settle its meaning."""
        if self.mark == "unknown":
            return None
        if self.mark == "point" or not (amount := _amount(cell)):
            return cell
        return amount["before"] + amount["digits"].replace(".", "").replace(",", ".") + amount["after"]

    @cached_property
    def mark(self) -> Mark:
        cells = (value_at(row, self._column) for _, row in self._document.rows() if isinstance(row, dict))
        signs = Counter(map(_sign, cells))
        points, commas = signs["point"], signs["comma"]
        # 2,5 may be a list of two roots. A spreadsheet's locale is the likelier cause, so JSON needs more.
        if self._document.semicolons or (not signs["list"] and signs["comma or list"] > self._document.typed):
            commas += signs["comma or list"]
        if not commas:
            # Spreadsheets separate cells with semicolons where the comma is their decimal mark.
            return (
                "unknown"
                if self._document.semicolons and signs["ambiguous comma"] and not points
                else "point"
            )
        if points and signs["words"] > signs.total() / 2:
            return "point"  # Answers that many people wrote follow no one convention, so stay as written.
        if commas < _CLEAR_MAJORITY * points:
            return "point" if points >= _CLEAR_MAJORITY * commas else "unknown"
        self._document.add_note(
            Note(f'{self._document.name}: "{self._column}" has decimal commas, so 1.000 was read as 1000')
        )
        return "comma"


def _amount(cell: Any) -> re.Match[str] | None:
    is_written = isinstance(cell, str) and not isinstance(cell, StoredNumber) and len(cell) < 60
    return _AMOUNT.fullmatch(cell.strip()) if is_written else None


def _sign(cell: Any) -> str | None:
    """What one cell shows of its column's convention."""
    if amount := _amount(cell):
        if _AMBIGUOUS.fullmatch(digits := amount["digits"]):
            return "ambiguous comma" if "," in digits else None
        for sign, pattern in _SIGNS.items():
            if pattern.fullmatch(digits):
                return sign
    if not isinstance(cell, str):
        return None
    return "list" if _LIST_OR_FORMULA.search(cell) else "words" if cell[:1].isalpha() else None
