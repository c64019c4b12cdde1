"""The rows of totals and averages that people add under a spreadsheet's data."""

import math
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from judge_service.readers.column_names import FIELD_NAMES, normalize_name
from judge_service.readers.file_rows import HEAD_ROWS, BadRow, Document, Line, Note, Row

_WORDS = (
    "total totals subtotal sum average averages avg mean median overall count accuracy summary "
    "min max minimum maximum std stdev stddev "
    "toplam ortalama gesamt gesamtergebnis gesamtsumme zwischensumme insgesamt summe ergebnis mittelwert "
    "durchschnitt totale totaux totales totais totaal totalt somme somma soma summa moyenne media gemiddelde "
    "suma promedio razem średnia celkem összesen yhteensä jumlah tổng σύνολο итого итог всего среднее сумма "
    "разом всього المجموع الإجمالي 合计 总计 小计 总分 平均 平均值 平均分 合計 総計 總計 小計 합계 총계 평균"
)
_QUALIFIERS = "grand all score scores correct rows of n sub dev genel ara général geral general общий cộng"
_LABELS = frozenset(map(normalize_name, _WORDS.split()))
_LABEL_WORDS = _LABELS | frozenset(map(normalize_name, _QUALIFIERS.split()))
_MAX_LABEL = 40
_MAX_FOOTER = 8
_REMARK = re.compile(r"\(.*\)")
# This is a number or a ratio, a formula that was never computed, or the error of one that failed.
_FIGURE = re.compile(
    r"[-+%$€£₺]?[\d.,/ \xa0\u202f]*\d(?: of \d+)? ?[%€₺]?(?: (?:questions|rows|items|samples|correct))?"
    r"|=[A-Z]+\(.*|#\S+[!?]|[-–—]|(?i:n/a|nan)"
)


class SummaryRows:
    """Tells a summary from a sample, in one pass over a table's rows.

    A summary has a label such as "Total" and otherwise only figures. A sample may be about the word "total"
    too, so a summary must also stand out from the rows above it.
    """

    def __init__(self, names: list[str]) -> None:
        self._ids, self._questions = _columns_of(names, "id"), _columns_of(names, "input")
        self._answers = _columns_of(names, "output") | _columns_of(names, "target")
        self._shapes: defaultdict[int, set[str]] = defaultdict(set)  # What each column has held so far.
        self._sums = {column: 0.0 for column in range(len(names)) if column not in self._ids}
        self._rows_seen = 0

    def see(self, cells: list[str]) -> None:
        """Learn from a row that is a sample."""
        self._rows_seen += 1
        if self._rows_seen <= HEAD_ROWS:
            for column, cell in enumerate(cells):
                self._shapes[column].add(_shape(cell))
        for column in [column for column in self._sums if column < len(cells) and cells[column]]:
            if (number := _number(cells[column])) is None:
                del self._sums[column]
            else:
                self._sums[column] += number

    def is_summary(self, cells: list[str], is_last: bool) -> bool:
        """Whether a row sums up those above it. Less evidence is needed where no sample follows it."""
        filled = [column for column, cell in enumerate(cells) if cell.strip()]
        texts = [column for column in filled if _shape(cells[column]) == "text"]
        if not self._rows_seen or len(texts) > 1:
            return False
        holes = {
            column
            for column, shapes in self._shapes.items()
            if column not in filled and "blank" not in shapes
        }
        figures = [column for column in filled if column not in texts and column not in self._ids]
        if not (texts and _is_label(cells[texts[0]])):
            # With no label that we know, the row must lack the id or the question that all samples have.
            lacks_question = holes & (self._questions or self._ids)
            has_id = any(_shape(cells[column]) in self._shapes[column] for column in self._ids & set(filled))
            # Figures with no question beside them need not add up, since they may be counts or means.
            is_bare = bool(figures and holes & self._questions) and not texts and self._rows_seen > 1
            is_total = is_bare or self._adds_up(cells, figures)
            return is_last and bool(lacks_question) and not has_id and is_total
        label = texts[0]
        is_odd_id = label in self._ids and "text" not in self._shapes[label]
        if is_odd_id or (holes and set(filled[: filled.index(label)]) <= self._ids):
            return label not in self._answers or filled[0] == label
        is_odd = any(_shape(cell) not in self._shapes[column] for column, cell in enumerate(cells))
        return is_last and label not in self._answers and (is_odd or self._adds_up(cells, figures))

    def _adds_up(self, cells: list[str], figures: list[int]) -> bool:
        return (
            self._rows_seen > 1
            and bool(figures)
            and all(
                math.isclose(_number(cells[column]) or math.nan, self._sums.get(column, math.nan))
                for column in figures
            )
        )


def without_summaries(
    lines: Iterable[Line], names: list[str], leave_out: Callable[[int], None]
) -> Iterator[Line]:
    """The lines that are not summaries. `leave_out` is told the number of each other one."""
    summaries = SummaryRows(names)
    held: list[tuple[int, list[str]]] = []  # These are summaries, unless a sample follows them.
    for number, cells in lines:
        if isinstance(cells, list) and _may_be_summary(cells) and summaries.is_summary(cells, is_last=True):
            if summaries.is_summary(cells, is_last=False):
                leave_out(number)
                continue
            if len(held) < _MAX_FOOTER:
                held.append((number, cells))
                continue
        for line in (*held, (number, cells)):
            if isinstance(line[1], list):
                summaries.see(line[1])
            yield line
        held.clear()
    for number, _ in held:
        leave_out(number)


def without_footer(document: Document) -> Document:
    """A JSON or Parquet table without the totals at its end, which a converted spreadsheet keeps."""
    left_out: set[str] = set()

    def rows() -> Iterator[Row]:
        last: deque[Row] = deque()
        sample: Row | None = None
        for row in document.rows():
            # Only a row that starts with a label waits, so that others stream as they are read.
            if sample and _starts_with_label(row) and len(last) < _MAX_FOOTER:
                last.append(row)
                continue
            while last:
                yield last.popleft()
            yield row
            sample = row if isinstance(row[1], dict) else sample
        for row in last:
            if sample and _is_footer(row, sample):
                left_out.add(row[0])
                document.add_note(summary_note(row[0]))
            else:
                yield row

    def count() -> int | None:
        total = document.count()
        return total and total - len(left_out)

    return replace(document, rows=rows, count=count)


def summary_note(location: str) -> Note:
    return Note(f"{location} is a row of totals, so it was left out")


def _starts_with_label(row: Row) -> bool:
    first = next(filter(None, row[1].values()), None) if isinstance(row[1], dict) else None
    return isinstance(first, str) and not first[-1].isdigit() and _is_label(first)


def _is_footer(row: Row, sample: Row) -> bool:
    if isinstance(row[1], BadRow) or isinstance(sample[1], BadRow):
        return False
    names = list(sample[1] | row[1])
    above, cells = (
        ["" if (value := record.get(name)) is None or value != value else str(value) for name in names]
        for record in (sample[1], row[1])
    )
    summaries = SummaryRows(names)
    summaries.see(above)
    return summaries.is_summary(cells, is_last=False)


def _columns_of(names: list[str], field: str) -> set[int]:
    known = set().union(*FIELD_NAMES[field])
    return {column for column, name in enumerate(names) if normalize_name(name) in known}


def _may_be_summary(cells: list[str]) -> bool:
    """A quick test that spares most samples the full one: a summary has a blank cell or a label."""
    return max(map(len, cells)) < 200 and ("" in cells or " " in cells or any(map(_is_label, cells[:2])))


def _is_label(text: str) -> bool:
    if len(text) > _MAX_LABEL or text.isdecimal():
        return False
    words = set(map(normalize_name, _REMARK.sub("", text).replace("-", " ").split())) - {""}
    return words <= _LABEL_WORDS and not words.isdisjoint(_LABELS)


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _shape(cell: str) -> str:
    if not (text := cell.strip()):
        return "blank"
    return "figure" if len(text) < 200 and _FIGURE.fullmatch(text) else "text"
