"""A table's own verdicts, such as `is_correct`, which the report compares with ours."""

from typing import Any

from judge_service.readers.column_names import normalize_name
from judge_service.readers.file_rows import Document, Record
from judge_service.readers.layouts.layout import Draft, saved_score, value_at

_NAMES = ("iscorrect", "truefalse", "hit", "correct")
_WORDS = {"true": 1, "yes": 1, "doğru": 1, "false": 0, "no": 0, "yanliş": 0, "yanlış": 0}
_DIGITS = {"1": 1, "1.0": 1, "0": 0, "0.0": 0}


def find_verdict_column(document: Document, output_path: str = "output") -> str | None:
    """The column beside the output whose name and first values are those of a verdict."""
    parent = "" if output_path in document.columns else output_path.rpartition(".")[0]
    # The verdict beside one of several replies is that reply's own.
    for prefix in dict.fromkeys((f"{parent}." if parent else "", "")):
        holders = [value_at(row, parent) for row in document.head] if prefix else document.head
        rows = [row for row in holders if isinstance(row, dict)]
        names = {normalize_name(name): name for row in rows for name in row}
        for name in filter(names.__contains__, _NAMES):
            # A number under `correct` may well be the index of the right option.
            known = _WORDS if name == "correct" else _WORDS | _DIGITS
            values = {_spelling(item) for row in rows for item in _items(row.get(names[name]))}
            if (given := values - {"", "none", "nan"}) and given <= known.keys():
                return prefix + names[name]
    return None


def add_verdicts(drafts: list[Draft], record: Record, column: str) -> None:
    """Give a row's drafts its verdicts, if it has one for each. A sample's own `saved_score` stays."""
    values = _items(value_at(record, column))
    if len(values) == len(drafts):
        for draft, value in zip(drafts, values, strict=True):
            draft["saved_score"] = draft.get("saved_score") or saved_score(column, verdict_of(value))


def verdict_of(cell: Any) -> Any:
    """1 or 0 for a verdict in words or digits, and any other cell as it is."""
    return _WORDS.get(spelling := _spelling(cell), _DIGITS.get(spelling, cell))


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _spelling(value: Any) -> str:
    return str(value).strip().lower()
