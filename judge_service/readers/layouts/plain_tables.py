"""Tables that are read by their columns' names: outputs, a dataset's questions, and conversations."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

from judge_service.readers.column_names import (
    INSTRUCTION_NAMES,
    Columns,
    has_output_column,
    lists_alternatives,
    map_hint,
    normalize_name,
)
from judge_service.readers.file_rows import Document, Note, Record
from judge_service.readers.layouts.cells import (
    as_alternatives,
    as_choices,
    as_id,
    as_images,
    as_prompt,
    as_replies,
    as_target,
    as_value,
    is_vector,
)
from judge_service.readers.layouts.chat_replies import is_chat, read_conversation, read_replies, role_of
from judge_service.readers.layouts.decimal_marks import DecimalMarks, is_ambiguous, settle_decimals
from judge_service.readers.layouts.layout import Draft, Layout, bad_sample, failed_generation, value_at
from judge_service.readers.layouts.spoiled_cells import spoiled_cell
from judge_service.readers.layouts.verdict_columns import find_verdict_column
from judge_service.sample import instructed_input

_LISTS = ('["', "['", "[{")
_NO_ERROR = ("", "false", "0", "none", "null", "nan", "no")
_CHAT_COLUMNS = (
    "messages",
    "conversations",
    "conversation",
    "chat",
    "dialog",
    "dialogue",
    "traj",
    "trajectory",
    "transcript",
    "userinput",
)


def _unless_blank(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.strip() else None
    return None if value != value else value  # NaN is a data frame's blank.


CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "id": as_id,
    "input": as_prompt,
    "choices": as_choices,
    "target": as_target,
    "reasoning": _unless_blank,
    "finish_reason": _unless_blank,
    "images": as_images,
}


class Table(Layout):
    """Any table with a row for each output. A subclass may fix some fields' columns, and ignore others."""

    title = ""
    fixed_columns: ClassVar[dict[str, str]] = {}  # The column of each field.
    ignored_columns: frozenset[str] = frozenset()
    fields: ClassVar[tuple[str, ...]] = ("output", *CONVERSIONS)
    lists_alternatives = False  # Whether any one item is right, where the fixed column of targets has a list.

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        columns = Columns(document, self.fields, self.fixed_columns, mapping, self.ignored_columns)
        self.found, self.options, self.used = columns.found, columns.options, columns.used
        self.paths = set(self.found.values()) - set(document.columns)
        self.id_column = self.found.get("id", "id")
        self.has_baselines = "baseline" in map(normalize_name, document.columns)
        # A field that the first rows lack may still come later, under its own name.
        self.sources = [
            (field, self.found.get(field, field), self._conversion(field))
            for field in self.fields
            if field in CONVERSIONS and (field in self.found or (document.typed and field not in self.used))
        ]
        self.used |= {column for _, column, _ in self.sources}
        self._task_columns = {} if "input" in mapping else self._find_task_columns()
        self._decimals = {
            field: DecimalMarks(document, column)
            for field in ("target", "output")
            if (column := self.found.get(field))
        }
        if document.typed and self.found.get("output", "output") == "output" and not self.signature:
            self._keep_sample_rules()
        if "output" in self.found:
            self.one_sample_per_row = not any(
                isinstance(self.output(row), list | dict) for row in document.head
            )
            self.verdict_column = find_verdict_column(document, self.found["output"])
        self.title = self.title or self._title_by_columns()

    @classmethod
    def matches(cls, document: Document) -> bool:
        return set(map(normalize_name, cls.signature)) <= set(map(normalize_name, document.columns))

    def _title_by_columns(self) -> str:
        roles = [f'{field} "{self.found[field]}"' for field in ("output", "target") if field in self.found]
        return f"a table ({self.document.format}), with {' and '.join(roles)}"

    def set_labels_aside(self) -> None:
        """Keep a `label` column as metadata, and not as the target.

        It may hold a person's verdict on the output. A judge that was shown it would seem to agree with it.
        """
        column = self.found.get("target", "")
        if normalize_name(column) not in ("label", "labels") or "target" in self.fixed_columns:
            return
        del self.found["target"], self._decimals["target"]
        self.sources = [source for source in self.sources if source[0] != "target"]
        self.used.discard(column)
        self.title = type(self).title or self._title_by_columns()
        problem = f'"{column}" may hold verdicts on the outputs, so it was not read as the target'
        self.notes.append(Note(problem, f"if it holds the right answers, {map_hint('target', [column])}"))

    def cell(self, record: Record, column: str) -> Any:
        """The value in a column, or at a path that the user mapped."""
        return value_at(record, column) if column in self.paths else record.get(column)

    def _conversion(self, field: str) -> Callable[[Any], Any]:
        column = self.found.get(field, field)
        is_listed = self.lists_alternatives if field in self.fixed_columns else lists_alternatives(column)
        if field != "target" or not is_listed:
            return CONVERSIONS[field]
        # One cell such as [1, 2] may be an interval, but a whole column of them holds lists.
        cells = (str(self.cell(row, column) or "[") for row in self.document.head)
        if not self.document.typed and all(cell.startswith("[") for cell in cells):
            return lambda cell: as_alternatives(as_value(cell) if isinstance(cell, str) else cell)
        return as_alternatives

    def _find_task_columns(self) -> dict[str, str]:
        """The columns of a task that is given in parts, as Alpaca's `instruction` and `input` are."""
        names = {normalize_name(column): column for column in self.document.columns}
        instruction = next((names[name] for name in INSTRUCTION_NAMES if name in names), None)
        if "instruction" not in names and "instructions" in names and "input" not in names:
            return {}  # Only in Alpaca's layout are these surely the model's instructions, not a reviewer's.
        if instruction is None or "input" in self.fixed_columns:
            return {}
        return {"instruction": instruction} | ({"context": names["context"]} if "context" in names else {})

    def _keep_sample_rules(self) -> None:
        """What is nearly our own sample keeps its rules: other keys stay in metadata, and 1 is an index."""
        self.indexes_by_default = self.found.get("target") == "target"
        self.ambiguous_numbers = not self.indexes_by_default
        if "output" in self.found:
            self.used -= {column for field, column in self.found.items() if field not in (column, "images")}

    def read(self, record: Record) -> Iterator[Draft]:
        question = self.question(record)
        for reply in self.replies(record):
            if None in reply.values():
                reply = {field: value for field, value in reply.items() if value is not None}
            # A conversation in the output's column replaces the input only if it has earlier replies.
            if "input" in reply and question.get("input") and "assistant" not in map(role_of, reply["input"]):
                del reply["input"]
            yield self._checked(question | reply, record)

    def _checked(self, draft: Draft, record: Record) -> Draft:
        """The draft with its ambiguous numbers settled, or as a gap if a cell cannot be trusted."""
        if "target" in self._decimals and is_ambiguous(draft.get("target")) and not draft.get("choices"):
            # Only the cell itself shows whether a workbook stores it as a number.
            draft |= settle_decimals(
                self.cell(record, self.found["target"]), draft.get("output"), self._decimals
            )
        if self.document.typed:
            return draft
        return draft | spoiled_cell(draft, self._task_cells(record))

    def _task_cells(self, record: Record) -> Record:
        if not self._task_columns:
            return {}
        columns = [*self._task_columns.values(), self.found.get("input", "input")]
        return {f'cell "{column}"': record.get(column) for column in columns}

    def may_repeat_ids(self) -> bool:
        column, seen = self.found.get("id"), set()
        for _, row in self.document.rows() if self.document.typed and column else ():
            id_ = row.get(str(column)) if isinstance(row, dict) else None
            if type(id_) not in (int, str) or (text := str(as_id(id_))) in seen or not text.strip():
                return True
            seen.add(text)
        return not seen

    def question(self, record: Record) -> Draft:
        """Every field but the output."""
        draft = {"metadata": self._metadata(record)}
        for field, column, convert in self.sources:
            if (value := self.cell(record, column)) is not None:
                draft[field] = convert(value)
        if self._task_columns:
            parts = {name: record.get(column) for name, column in self._task_columns.items()}
            is_alone = self.found.get("input") == self._task_columns["instruction"]
            draft["input"] = instructed_input(
                parts if is_alone else parts | {"input": _unless_blank(draft.get("input"))}
            ) or draft.get("input")
        if not self.document.typed:
            draft["id"] = as_id(draft.get("id"), typed=False)
        if self.options:
            draft["choices"] = _option_cells([record.get(column) for column in self.options])
        return draft

    def output(self, record: Record) -> Any:
        column = self.found["output"]
        value, is_plural = self.cell(record, column), column.lower().endswith("s")
        if isinstance(value, str):
            if self.document.typed:
                return as_replies(value) if self._saves_replies else value
            is_listed = is_plural and value.startswith(_LISTS)
            is_saved = self._saves_replies and value.startswith(("{", "[{"))
            return as_value(value) if is_listed or is_saved else as_replies(value)
        if is_vector(value) and len(value) > 1:
            # A list of numbers is one answer, unless the column's name says that it lists attempts.
            if not is_plural or (is_vector(self._target(record)) and not is_vector(value[0])):
                return json.dumps(value)
            return list(map(json.dumps, value))
        return _unless_blank(value) if isinstance(value, float) else value

    @cached_property
    def _saves_replies(self) -> bool:
        """Whether most outputs are messages or responses written as text, so that the other objects are too.

        JSON can hold them as they are, so there such a text is the model's own.
        """
        if self.document.typed and self.document.format != "Parquet":
            return False
        cells = [self.cell(row, self.found["output"]) for row in self.document.head]
        texts = [cell for cell in cells if cell and isinstance(cell, str)]
        return sum(as_replies(text) is not text for text in texts) > len(texts) / 2

    def _target(self, record: Record) -> Any:
        """The row's target as it is saved, unless its column lists alternatives."""
        column = self.found.get("target", "target")
        return None if lists_alternatives(column) else self.cell(record, column)

    def replies(self, record: Record) -> list[Draft]:
        column, output = self.found["output"], self.output(record)
        if type(output) is str and output and self.document.typed:  # Nearly every row takes this path.
            return [{"output": output}]
        if output in (None, "") and str(error := value_at(record, "error") or "").lower() not in _NO_ERROR:
            return [failed_generation(error)]
        if output is None and column not in record and column not in self.paths:
            return [bad_sample(f'"{column}" is missing; give the reply, as text')]
        if isinstance(output, str) and output.startswith(('{"', "{'", "[{")) and self._saves_replies:
            return [bad_sample(f'the messages in "{column}" are cut off or are not JSON; save them again')]
        return read_replies(output)

    def _metadata(self, record: Record) -> Any:
        others = {name: value for name, value in record.items() if name not in self.used}
        inner = record.get("metadata")
        if not self.document.typed:
            others = {_metadata_key(name): as_value(cell) for name, cell in others.items() if cell.strip()}
            inner = inner and as_value(inner)
        if "retrieved_contexts" in others:  # These are Ragas' passages, which rubrics know as `contexts`.
            others.setdefault("contexts", others["retrieved_contexts"])
        if not inner:
            return others
        return others | (inner if isinstance(inner, dict) else {"metadata": inner})


def _metadata_key(name: str) -> str:
    """A header as rubrics spell it: `Answer Type` is `answer_type`."""
    if normalize_name(name) in ("kategori", "category", "类别"):
        return "category"
    return "_".join(name.lower().split()).removeprefix("metadata.")


def _option_cells(cells: list[Any]) -> list[str] | None:
    texts = ["" if cell is None or cell != cell else str(cell).strip() for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return texts or None


class QuestionTable(Table):
    """A dataset: a table of questions and targets, with no outputs."""

    title = "questions"
    fields = ("id", "target", "input", "choices", "images")

    def read(self, record: Record) -> Iterator[Draft]:
        yield self._checked(self.question(record), record)


class Chat(Table):
    """Conversations whose last turn is the output, as OpenAI's `messages` or ShareGPT's `conversations`."""

    title = "chat messages, with the last turn as the output"

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        column = _chat_column(document) or ""
        super().__init__(document, {"input": column, "output": column, **mapping})
        self.one_sample_per_row = True
        if "input" not in mapping:
            self.sources = [source for source in self.sources if source[0] != "input"]

    @classmethod
    def matches(cls, document: Document) -> bool:
        return not has_output_column(document) and _chat_column(document) is not None

    def replies(self, record: Record) -> list[Draft]:
        draft = read_conversation(_turns(record[self.found["output"]]), self.any_ending)
        return [draft if self.found["input"] == self.found["output"] else draft | {"input": None}]


def _chat_column(document: Document) -> str | None:
    """The column of conversations, if the assistant speaks in some of them."""
    for column in document.columns:
        if normalize_name(column) in _CHAT_COLUMNS:
            chats = filter(is_chat, (_turns(record.get(column)) for record in document.head))
            turns = (turn for chat in chats for turn in chat if isinstance(turn, dict))
            if "assistant" in map(role_of, turns):
                return column
    return None


def _turns(value: Any) -> Any:
    return as_value(value) if isinstance(value, str) else value
