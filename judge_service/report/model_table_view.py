"""The table of models against benchmarks, laid out for reading or for a spreadsheet."""

from judge_service.report import tags
from judge_service.report.display import Scale
from judge_service.report.model_table import Entry, ModelRow, ModelTable
from judge_service.report.table import Cell, Row, Table

# How each format shows the best score in a column, and one that cannot be told from it.
_MARKS = {"text": ("A * marks", "An = marks"), "latex": ("Bold marks", "Underlining marks")}
_AVERAGE = "Average"


def for_reading(table: ModelTable, format_: str) -> Table:
    def cell(row: ModelRow, benchmark: str | None, entry: Entry | None, scale: Scale) -> Cell:
        if entry is None:
            return Cell("")
        leads_to = (tags.run(row.model), *([tags.benchmark(benchmark)] if benchmark else ()))
        if entry.mean is None or entry.ci95 is None:
            return Cell("no score", tags=leads_to)
        low, high = map(scale.number, entry.ci95)
        return Cell(
            f"{scale.number(entry.mean)} [{low}, {high}] n={entry.n:,}", entry.standing or "plain", leads_to
        )

    rows = [Row(row.model, [cell(row, *column) for column in _columns(table, row)]) for row in table.rows]
    best, tied = _MARKS.get(format_, ("Bold marks", "Italics mark"))
    legend = [
        "Each cell has the mean, its 95% interval and the number of samples.",
        f"{best} the best in a column. {tied} a model that the paired test cannot tell from it.",
    ]
    return Table("Model", _headings(table), rows, [*legend, *table.notes])


def for_a_spreadsheet(table: ModelTable) -> Table:
    """Each number has a column of its own."""

    def cells(entry: Entry | None, scale: Scale) -> list[str]:
        if entry is None or entry.mean is None or entry.ci95 is None:
            return [""] * 5
        return [*map(scale.number, (entry.mean, *entry.ci95)), str(entry.n), entry.standing or ""]

    headings = [
        f"{name}{part}" for name in _headings(table) for part in ("", " low", " high", " n", " standing")
    ]
    rows = [
        Row(row.model, [text for _, entry, scale in _columns(table, row) for text in cells(entry, scale)])
        for row in table.rows
    ]
    return Table("model", headings, rows)


def _headings(table: ModelTable) -> list[str]:
    if len(table.scales) == 1:
        return list(table.scales)
    return [*table.scales, _AVERAGE if len(set(table.scales.values())) == 1 else f"{_AVERAGE} (%)"]


def _columns(table: ModelTable, row: ModelRow) -> list[tuple[str | None, Entry | None, Scale]]:
    """Each column's benchmark, the row's entry in it, and its scale. The average has no benchmark."""
    scales = set(table.scales.values())
    average = [(None, row.average, Scale(min(scales) if len(scales) == 1 else 100))] * (len(table.scales) > 1)
    return [*((name, row.cells.get(name), Scale(top)) for name, top in table.scales.items()), *average]
