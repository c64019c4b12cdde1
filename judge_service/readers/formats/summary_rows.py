"""The rows of totals and averages that people add under a spreadsheet's data."""

import re
from collections import defaultdict

from judge_service.readers.column_names import normalize_name
from judge_service.readers.file_rows import HEAD_ROWS

_WORDS = (
    "total totals subtotal sum average averages avg mean median overall count accuracy "
    "toplam ortalama gesamt gesamtergebnis summe ergebnis mittelwert durchschnitt totale totaal somme "
    "moyenne suma promedio итого всего среднее 合计 总计 小计 总分 平均 平均值 平均分 合計"
)
_QUALIFIERS = "grand all score correct rows genel ara général"
_LABELS = frozenset(map(normalize_name, _WORDS.split()))
_LABEL_WORDS = _LABELS | frozenset(map(normalize_name, _QUALIFIERS.split()))
_MAX_LABEL = 40
# This is a number or a ratio, a formula that was never computed, or the error of one that failed.
_FIGURE = re.compile(r"[-+%$€£₺]?[\d.,/ \xa0]*\d ?[%€₺]?|=[A-Z]+\(.*|#\S+[!?]|[-–—]")


class SummaryRows:
    """Tells a summary from a sample, in one pass over a table's rows.

    A summary has a label such as "Total" and otherwise only figures. A sample may be about the word "total"
    too, so a summary must also differ in shape from the rows above it.
    """

    def __init__(self) -> None:
        self._shapes: defaultdict[int, set[str]] = defaultdict(set)  # What each column has held so far.
        self._rows_seen = 0

    def is_summary(self, cells: list[str]) -> bool:
        if self._rows_seen and _is_labelled_figures(cells):
            return any(_shape(cell) not in self._shapes[column] for column, cell in enumerate(cells))
        if self._rows_seen < HEAD_ROWS:
            self._rows_seen += 1
            for column, cell in enumerate(cells):
                self._shapes[column].add(_shape(cell))
        return False


def _is_labelled_figures(cells: list[str]) -> bool:
    filled = filter(str.strip, cells)
    if len(label := next(filled, "")) > _MAX_LABEL or label.isdecimal():
        return False
    if any(_shape(cell) == "text" for cell in filled):
        return False
    words = set(map(normalize_name, label.split())) - {""}
    return words <= _LABEL_WORDS and not words.isdisjoint(_LABELS)


def _shape(cell: str) -> str:
    if not (text := cell.strip()):
        return "blank"
    return "figure" if len(text) < 200 and _FIGURE.fullmatch(text) else "text"
