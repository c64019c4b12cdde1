"""Our own samples, which are passed on as they are, and our own results, to be scored again."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from judge_service.readers.column_names import FIELD_NAMES, normalize_name, option_columns
from judge_service.readers.file_rows import Document, Note, Record
from judge_service.readers.layouts.cells import as_id
from judge_service.readers.layouts.decimal_marks import DecimalMarks, settle_decimals
from judge_service.readers.layouts.layout import Draft, Layout, value_at
from judge_service.readers.layouts.verdict_columns import find_verdict_column
from judge_service.sample import instructed_input


class Samples(Layout):
    title = "samples"
    ambiguous_numbers = False
    indexes_by_default = True

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        self.verdict_column = find_verdict_column(document)
        self._decimals = {field: DecimalMarks(document, field) for field in ("target", "output")}
        self._settles_decimals = "target" not in mapping

    @classmethod
    def matches(cls, document: Document) -> bool:
        """Not if a column of another name stands for a field: that is a table."""
        columns = document.columns
        others = {normalize_name(column) for column in columns if column not in FIELD_NAMES}
        open_fields = [field for field in FIELD_NAMES if field == "output" or field not in columns]
        return (
            document.typed
            and any(isinstance(record.get("output"), str) for record in document.head)
            and not any(others & rank for field in open_fields for rank in FIELD_NAMES[field])
            and not ("instructions" in columns and "input" in columns)
            and not ("choices" in open_fields and option_columns(columns))
            and not any(_has_labelled_options(record) for record in document.head)
            and {"error", "retrieved_contexts"}.isdisjoint(columns)
        )

    def read(self, record: Record) -> Iterator[Draft]:
        draft = record | {"id": as_id(record.get(self.id_column))}
        if "instruction" in draft:
            if draft.get("input") != draft.get("input"):  # NaN is a data frame's blank.
                draft["input"] = None
            draft["input"] = instructed_input(draft) or draft.get("input")
        # A draft uses `gap` for itself, and the instruction must not be joined to a dataset's question too.
        for key in ("gap", "instruction"):
            if key in draft:
                draft["metadata"] = {key: draft.pop(key)} | (draft.get("metadata") or {})
        if self._settles_decimals and not draft.get("choices"):
            draft |= settle_decimals(draft.get("target"), draft.get("output"), self._decimals)
        yield draft


def _has_labelled_options(record: Record) -> bool:
    choices = record.get("choices")
    return isinstance(choices, dict) or (
        isinstance(choices, list) and any(isinstance(o, dict) for o in choices)
    )


class Results(Layout):
    title = "judge-service results"
    signature = frozenset({"format_version", "metrics", "sample"})
    ambiguous_numbers = False
    lists_missing = True
    verbatim = True

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        if any(
            value_at(row, "setup.judges") and not value_at(row, "setup.no_images") for row in document.head
        ):
            self.notes.append(
                Note("Results keep no images", "if the judge needs them, give {dataset} or the first file")
            )
        if any(value_at(row, "setup.missing") for row in document.head):
            self.notes.append(
                Note("Some questions had no output, so have no result", "only {dataset} counts them")
            )

    def names(self, path: Path) -> tuple[str | None, str | None]:
        origin = value_at(self.document.head[0], "setup.origin") or {}
        return origin.get("model"), origin.get("benchmark")

    def read(self, record: Record) -> Iterator[Draft]:
        draft = record["sample"] | {"id": record["id"]}
        if record.get("missing"):
            draft["gap"] = ("missing", record.get("reason") or "the question has no output")
        elif record.get("kind") in ("bad_sample", "generation_failed") and not draft.get("output"):
            draft["gap"] = (record["kind"], str(record.get("reason")))
        yield draft


class Traces(Layout):
    """The rows that `readers.traces` makes of a file's spans, which are drafts already."""

    title = "traces, one sample each"
    format = "traces"
    ambiguous_numbers = False

    @classmethod
    def matches(cls, document: Document) -> bool:
        return document.format == cls.format

    def read(self, record: Record) -> Iterator[Draft]:
        yield record | {"metadata": dict(record.get("metadata", {}))}
