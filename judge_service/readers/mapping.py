"""`--map`: the columns that the user names."""

import re
from collections.abc import Iterable, Mapping

from judge_service.errors import InputError, suggest
from judge_service.readers.formats.document import Document, Record
from judge_service.readers.layouts.base import Draft, Layout, follow
from judge_service.readers.layouts.questions import Questions
from judge_service.readers.layouts.replies import read_replies
from judge_service.readers.layouts.table import CONVERSIONS, Table

_FIELDS = ("output", *CONVERSIONS)


def parse_mapping(pairs: Iterable[str]) -> dict[str, str]:
    mapping = {}
    for pair in pairs:
        # A comma parts two pairs, unless it is in a column's name.
        for part in pair.split(",") if all("=" in part for part in pair.split(",")) else [pair]:
            field, _, column = part.partition("=")
            if not field.strip() or not column.strip():
                raise InputError(f'--map "{part}": write FIELD=COLUMN, such as output=response.text')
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
            raise InputError(f'--map: "{key}" is not a field; {suggest(field, [*_FIELDS, "metadata.NAME"])}')
        if field != key and dataset is None:
            raise InputError(f'--map: "{key}" needs a dataset; give --dataset FILE')
        shared = field in Questions.fields or field.startswith("metadata.")
        in_dataset = shared and dataset is not None and _has(dataset, path)
        in_outputs = field == key and _has(outputs, path) and (field == "id" or not in_dataset)
        if not (in_outputs or in_dataset):
            searched = dataset if dataset and field != key else outputs
            raise InputError(
                f'--map: {searched.name} has nothing at "{written}"; its columns are {searched.listed()}'
            )
        if in_outputs:
            for_outputs[field] = path
        if in_dataset and (field != key or f"dataset.{field}" not in mapping):
            for_dataset[field] = path
    return for_outputs, for_dataset


def remap(draft: Draft, record: Record, mapping: Mapping[str, str], layout: Layout) -> Draft:
    """Put the mapped values over what the layout read. A table has taken its fields from them already."""
    for field, path in mapping.items():
        value = follow(record, path)
        if field.startswith("metadata."):
            draft["metadata"] = (draft.get("metadata") or {}) | {field.removeprefix("metadata."): value}
        elif isinstance(layout, Table):
            continue
        elif field == "output":
            draft.pop("gap", None)
            draft |= read_replies(value)[0]
        else:
            draft[field] = CONVERSIONS[field](value)
    return draft


def _has(document: Document, path: str) -> bool:
    return any(path in record or follow(record, path) is not None for record in document.head)
