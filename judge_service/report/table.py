"""The one model of a table, and how it is drawn as text, Markdown, LaTeX and CSV.

The pages draw the same model as HTML, in `web/templates/table.html`. Whatever a cell holds stays text in
every format.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from judge_service.report.csv_export import spreadsheet_cell
from judge_service.report.display import shorten
from judge_service.report.summary import Interval

# A topic, such as "Errors", and a sentence about it.
Note = tuple[str, str]
Style = Literal["plain", "best", "tied", "better", "worse"]

_TEXT_MARKS = {"best": "{} *", "tied": "{} ="}
_MARKDOWN_MARKS = {"best": "**{}**", "tied": "_{}_"}
_LATEX_MARKS = {"best": r"\textbf{{{}}}", "tied": r"\underline{{{}}}"}
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]|~$#!]")
_HTML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    # At the start of a row, LaTeX would take a bracket or a star for an option of the line break before it.
    | {char: f"{{{char}}}" for char in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


class Cell(NamedTuple):
    """A cell that is more than its text. On a page, it leads to the samples that have all of its `tags`."""

    text: str
    style: Style = "plain"
    tags: tuple[str, ...] | None = None


class Bar(NamedTuple):
    """A mean from 0 to 1 with its interval, which a page plots."""

    mean: float | None
    interval: Interval | None


@dataclass(frozen=True)
class Row:
    """One with no cells heads the rows below it. `tags` are as in `Cell`."""

    label: str
    cells: Sequence[str | Cell] = ()
    depth: int = 0
    bar: Bar | None = None
    tags: tuple[str, ...] | None = None

    @property
    def styled_cells(self) -> list[Cell]:
        return [Cell(cell) if isinstance(cell, str) else cell for cell in self.cells]


@dataclass(frozen=True)
class Table:
    """`title` heads the column of labels, and `footnotes` stand under the last row."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Row]
    footnotes: Sequence[str] = field(default_factory=tuple)

    def keeping(self, rows: Sequence[Row]) -> "Table":
        """The table with only these of its rows, and a footnote that says how many others there are."""
        hidden = len(self.rows) - len(rows)
        more = [f"  and {hidden:,} more, which the JSON lists"] if hidden else []
        return Table(self.title, self.headings, rows, [*more, *self.footnotes])


def as_text(*tables: Table) -> str:
    """Draw tables for a terminal, one below the other, with their columns in line."""
    lines: list[list[str]] = []
    for table in tables:
        lines += [[], [shorten(table.title), *map(shorten, table.headings)]]
        for row in table.rows:
            label = "  " * (bool(table.title) + row.depth) + shorten(row.label, 80)
            lines.append([label, *(_marked(cell, cell.text, _TEXT_MARKS) for cell in row.styled_cells)])
        lines += [
            [footnote if footnote.isprintable() else _one_line(footnote)] for footnote in table.footnotes
        ]
    return "\n".join(align(lines[1:]))


def notes_as_text(notes: Iterable[Note]) -> str:
    """Draw notes in two columns. A topic is named only on the first of its lines."""
    lines, last_topic = [], None
    for topic, text in notes:
        lines.append(["" if topic == last_topic else topic, shorten(text, 600)])
        last_topic = topic
    return "\n".join(align(lines, left=2))


def as_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", _one_line(text)).translate(_HTML_ESCAPES)

    lines = [list(map(escaped, (table.title, *table.headings))), [":--", *["--:"] * len(table.headings)]]
    for row in table.rows:
        cells = (_marked(cell, escaped(cell.text), _MARKDOWN_MARKS) for cell in row.styled_cells)
        lines.append([escaped(row.label), *cells])
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join([grid, *map(escaped, table.footnotes)])


def as_latex(table: Table) -> str:
    """Draw a table that needs only the booktabs package."""

    def escaped(text: str) -> str:
        return _one_line(text).translate(_LATEX_ESCAPES)

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    lines = [rf"\begin{{tabular}}{{l{'r' * len(table.headings)}}}", r"\toprule"]
    lines += [line(map(escaped, (table.title, *table.headings))), r"\midrule"]
    for row in table.rows:
        cells = (_marked(cell, escaped(cell.text), _LATEX_MARKS) for cell in row.styled_cells)
        lines.append(line([escaped(row.label), *cells]))
    lines += [r"\bottomrule", r"\end{tabular}"]
    lines += [rf"\par{{\footnotesize {escaped(footnote)}\par}}" for footnote in table.footnotes]
    return "\n".join(lines)


def as_csv(table: Table) -> str:
    """Draw the grid alone, so that a program can read it. Styles and footnotes are left out."""
    text = io.StringIO()
    lines = [[table.title, *table.headings]]
    lines += [[row.label, *(cell.text for cell in row.styled_cells)] for row in table.rows]
    csv.writer(text, lineterminator="\n").writerows(map(spreadsheet_cell, line) for line in lines)
    return text.getvalue().rstrip("\n")


def align(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """The first `left` columns go flush left, and the rest flush right. A row of one cell spans them all."""
    grid = [row for row in rows if len(row) > 1]
    columns = range(max(map(len, grid), default=0))
    widths = [max(_width(row[index]) for row in grid if index < len(row)) for index in columns]

    def padded(index: int, cell: str) -> str:
        padding = " " * (widths[index] - _width(cell))
        return cell + padding if index < left else padding + cell

    return [
        "   ".join(map(padded, range(len(row)), row)).rstrip() if len(row) > 1 else "".join(row)
        for row in rows
    ]


def _marked(cell: Cell, text: str, marks: dict[str, str]) -> str:
    return marks.get(cell.style, "{}").format(text)


def _one_line(text: str) -> str:
    return shorten(text, 10_000)


def _width(text: str) -> int:
    """In a terminal, a Chinese character takes two cells and a combining mark none."""
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)
