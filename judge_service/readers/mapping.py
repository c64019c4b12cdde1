"""The user's own mapping of fields to columns, which overrides what a layout would read."""

import re
from collections.abc import Iterable, Mapping

from judge_service.errors import InputError, suggest
from judge_service.readers.column_names import lists_alternatives
from judge_service.readers.file_rows import Document, Record
from judge_service.readers.layouts.cells import as_alternatives, as_replies
from judge_service.readers.layouts.chat_replies import read_replies
from judge_service.readers.layouts.layout import Draft, Layout, value_at
from judge_service.readers.layouts.plain_tables import CONVERSIONS, QuestionTable, Table

_FIELDS = ("output", *CONVERSIONS, "saved_score")


def parse_mapping(pairs: Iterable[str]) -> dict[str, str]:
    """Read `FIELD=COLUMN` pairs into a dict, or raise `InputError` for one of another form."""
    mapping = {}
    for pair in pairs:
        # A comma separates two pairs, unless it is in a column's name.
        for part in pair.split(",") if all("=" in part for part in pair.split(",")) else [pair]:
            field, _, column = part.partition("=")
            if not field.strip() or not column.strip():
                raise InputError(f'"{part}" is not FIELD=COLUMN', "write it as in {map=output=response.text}")
            mapping[field.strip()] = column.strip()
    return mapping


def split_mapping(
    mapping: Mapping[str, str], outputs: Document, dataset: Document | None
) -> tuple[dict[str, str], dict[str, str]]:
    """The entries for the outputs, and those for the dataset. Each goes to the file that has its column."""
    for_outputs, for_dataset = {}, {}
    for key, written in mapping.items():
        path = re.sub(r"\[(-?\d+)\]", r".\1", written.strip())
        field = key.removeprefix("dataset.")
        if field not in _FIELDS and not field.startswith("metadata."):
            raise InputError(
                f'"{key}" is not a field', "in {map}, " + suggest(field, [*_FIELDS, "metadata.NAME"])
            )
        if field != key and dataset is None:
            raise InputError(f'mapping "{key}" needs a dataset', "give {dataset=FILE}")
        shared = field in QuestionTable.fields or field.startswith("metadata.")
        in_dataset = shared and dataset is not None and _has(dataset, path)
        in_outputs = field == key and _has(outputs, path) and (field == "id" or not in_dataset)
        if not (in_outputs or in_dataset):
            searched = dataset if dataset and field != key else outputs
            raise InputError(
                f'{searched.name} has nothing at "{written}"; its columns are {searched.listed()}',
                "name one of them in {map}",
            )
        if in_outputs:
            for_outputs[field] = path
        if in_dataset and (field != key or f"dataset.{field}" not in mapping):
            for_dataset[field] = path
    return for_outputs, for_dataset


def remap(draft: Draft, record: Record, mapping: Mapping[str, str], layout: Layout) -> Draft:
    """Put the mapped values over what the layout read. A table has taken its fields from them already."""
    for field, path in mapping.items():
        value = value_at(record, path)
        if field == "metadata.baseline" and not layout.document.typed:
            value = as_replies(value)
        if field.startswith("metadata."):
            draft["metadata"] = (draft.get("metadata") or {}) | {field.removeprefix("metadata."): value}
        elif isinstance(layout, Table) or field == "saved_score":
            continue
        elif field == "output":
            draft.pop("gap", None)
            draft |= read_replies(value)[0]
        elif field == "target" and lists_alternatives(path):
            draft[field] = as_alternatives(value)
        else:
            draft[field] = CONVERSIONS[field](value)
    return draft


def _has(document: Document, path: str) -> bool:
    return any(path in record or value_at(record, path) is not None for record in document.head)
