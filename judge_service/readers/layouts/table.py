"""Any table with a row for each output, read by its columns' names."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

from judge_service.errors import InputError
from judge_service.readers.formats.document import Document, Record
from judge_service.readers.layouts.base import Draft, Layout, failed, follow
from judge_service.readers.layouts.cells import as_choices, as_id, as_images, as_prompt, as_target, as_value
from judge_service.readers.layouts.replies import read_replies
from judge_service.readers.names import NAMES, fold, option_columns


def _as_text(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.strip() else None
    return None if value != value else value  # NaN is a data frame's blank


CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "id": as_id,
    "input": as_prompt,
    "choices": as_choices,
    "target": as_target,
    "reasoning": _as_text,
    "finish_reason": _as_text,
    "images": as_images,
}


class Table(Layout):
    """A benchmark's own table is this one with some columns fixed or left out."""

    title = ""
    fixed: ClassVar[dict[str, str]] = {}  # field: column
    left_out: frozenset[str] = frozenset()
    fields: ClassVar[tuple[str, ...]] = ("output", *CONVERSIONS)

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        spelling = {fold(column): column for column in document.columns}
        fixed = {field: spelling[fold(name)] for field, name in self.fixed.items() if fold(name) in spelling}
        given = {field: spelling.get(fold(path), path) for field, path in mapping.items()}
        self.found = fixed | {field: column for field, column in given.items() if field in self.fields}
        self.used = {spelling.get(fold(name), name) for name in self.left_out}
        self.used |= {part for column in self.found.values() for part in (column, column.partition(".")[0])}
        for field in self.fields:
            if field not in self.found and (column := self.find(field)):
                self.found[field] = column
                self.used.add(column)
        self.options = [] if "choices" in self.found else option_columns(self.unused())
        self.used |= {*self.options, "metadata"}
        # A field that the first rows lack may still come later, under its own name.
        self.sources = [
            (field, self.found.get(field, field), CONVERSIONS[field])
            for field in self.fields
            if field in CONVERSIONS and (field in self.found or (document.typed and field not in self.used))
        ]
        self.used |= {column for _, column, _ in self.sources}
        self.paths = set(self.found.values()) - set(document.columns)
        outputs = (self.value(record, self.found.get("output", "")) for record in document.head)
        self.one_a_row = not any(isinstance(output, list | dict) for output in outputs)
        self.title = self.title or self.describe()

    @classmethod
    def matches(cls, document: Document) -> bool:
        return set(map(fold, cls.marks)) <= set(map(fold, document.columns))

    def describe(self) -> str:
        roles = [f'{field} "{self.found[field]}"' for field in ("output", "target") if field in self.found]
        return f"a table ({self.document.format}), with {' and '.join(roles)}"

    def unused(self) -> list[str]:
        return [column for column in self.document.columns if column not in self.used]

    def find(self, field: str) -> str | None:
        for rank in NAMES[field]:
            columns = [column for column in self.unused() if fold(column) in rank]
            if len(columns) > 1 and field in ("id", "output", "target"):
                raise InputError(
                    f"{self.document.name}: {' or '.join(map(quoted, columns))} could be the {field}; "
                    f"choose one, as in --map {field}={columns[0]}"
                )
            if columns:
                return columns[0]
        return None

    def value(self, record: Record, column: str) -> Any:
        return follow(record, column) if column in self.paths else record.get(column)

    def read(self, record: Record) -> Iterator[Draft]:
        question = self.question(record)
        for reply in self.replies(record):
            yield question | {field: value for field, value in reply.items() if value is not None}

    def question(self, record: Record) -> Draft:
        """Every field but the output."""
        draft = {
            field: convert(value)
            for field, column, convert in self.sources
            if (value := self.value(record, column)) is not None
        }
        if not self.document.typed:
            draft["id"] = as_id(draft.get("id"), typed=False)
        if self.options:
            draft["choices"] = _option_cells([record.get(column) for column in self.options])
        draft["metadata"] = self.metadata(record)
        return draft

    def replies(self, record: Record) -> list[Draft]:
        column = self.found["output"]
        output = self.value(record, column)
        if output in (None, "") and (error := follow(record, "error")):
            return [failed(error)]
        if output is None and column not in record and column not in self.paths:
            return [{"gap": ("bad_sample", f'"{column}" is missing; give the model\'s reply, as text')}]
        return read_replies(None if output != output else output)

    def metadata(self, record: Record) -> Record:
        others = {name: value for name, value in record.items() if name not in self.used}
        inner = record.get("metadata")
        if not self.document.typed:
            others = {_tidy(name): as_value(cell) for name, cell in others.items() if cell.strip()}
            inner = inner and as_value(inner)
        return others | (inner if isinstance(inner, dict) else {"metadata": inner} if inner else {})


def quoted(name: str) -> str:
    return f'"{name[:60]}"'


def _tidy(name: str) -> str:
    """A header as rubrics spell it: `Answer Type` is `answer_type`."""
    if fold(name) in ("kategori", "category", "类别"):
        return "category"
    return "_".join(name.lower().split()).removeprefix("metadata.")


def _option_cells(cells: list[Any]) -> list[str] | None:
    texts = ["" if cell is None or cell != cell else str(cell).strip() for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return texts or None
