"""Reading numbers such as 1,375 and 1.250 by the convention that the rest of their column follows."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal

from judge_service.readers.file_rows import Document, Note, StoredNumber
from judge_service.readers.layouts.layout import Draft, bad_sample, value_at

Mark = Literal["point", "comma", "unknown"]

# A number may have a sign or a currency before it, and a unit after it.
_AMOUNT = re.compile(
    r"(?P<before>(?:[a-z] ?= ?|R\$|(?:EUR|USD|TRY|TL|CHF|PLN|Rp|kr)\.?)?[-+−~≈$€£₺₽%\s]{0,4})"
    r"(?P<digits>\d{1,3}(?:\s\d{3})+[.,]\d+|\d[\d.,]*\d)(?P<after>[^\d\\,]{0,12}(?:(?<=[m^])[23])?)"
)
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# The first pattern that matches a cell's digits says what the cell shows.
_SIGNS = {
    "comma": re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+,\d+|[\d\s]+\s\d{3},\d+|\d+,0\d+|0,\d{3,}"),
    "point": re.compile(r"[\d\s]+\.\d+|[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"),
    "comma or list": re.compile(r"\d+,\d+|[1-9]\d{0,2}(?:\.\d{3})+"),
}
_LIST_OR_FORMULA = re.compile(r"\d, ?-\d|\d, \d|\d,\d+,\d|\\[a-z]")
_MANY = 10  # If this many cells and most of a column are like 2,5, they are no lists.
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
        needed = _CLEAR_MAJORITY * points if self._document.typed else 0
        if self._document.semicolons or (not signs["list"] and signs["comma or list"] >= needed):
            commas += signs["comma or list"]
        # Spreadsheets separate cells with semicolons where the comma is their decimal mark.
        if self._document.semicolons and not commas and not points:
            others = Counter(_sign(cell) for row in self._document.head for cell in row.values())
            points, commas = others["point"], others["comma"] + others["comma or list"]
            if not commas and not points and signs["ambiguous comma"]:
                return "unknown"
        if not commas:
            return "point"
        if points and signs["words"] > signs.total() / 2:
            return "point"  # Answers that many people wrote follow no one convention, so stay as written.
        if commas < _CLEAR_MAJORITY * points:
            return "point" if points >= _CLEAR_MAJORITY * commas else "unknown"
        if not (signs["comma"] or self._document.semicolons or commas >= max(_MANY, signs.total() / 2)):
            return "unknown"  # Every cell that suggests a decimal comma may be a list instead.
        self._document.add_note(
            Note(f'{self._document.name}: "{self._column}" has decimal commas, so its points group digits')
        )
        return "comma"


def settle_decimals(target: Any, output: Any, marks: Mapping[str, DecimalMarks]) -> Draft:
    """The fields that change once a row's ambiguous target is read by its column's convention."""
    if not is_ambiguous(target):
        return {}
    if (number := marks["target"].rewrite(written := target.strip())) is None:
        return bad_sample(
            f"the mark in the target {written} may be a decimal mark or may group thousands, and the "
            "column does not show which, since a cell such as 2,5 may be a list; write numbers with a "
            "decimal point and no grouping, and lists with a space after each comma"
        )
    if number == written:
        return {"target": number}
    if not is_ambiguous(output):
        # A reply that writes the number just as the target does follows the same convention.
        is_copied = isinstance(output, str) and re.search(
            rf"(?<![\d.,]){re.escape(written)}(?![.,]?\d)", output
        )
        return {"target": [number, written] if is_copied else number}
    # An output that is a bare number may have been written by the same spreadsheet.
    column = marks["target" if output.strip() == written else "output"]
    return {"target": number, "output": column.rewrite(output) or output}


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
