"""What every layout is, and the small conversions that several share."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from judge_service.readers.formats.document import Document, Record
from judge_service.readers.names import fold
from judge_service.sample import SavedScore

# A sample's fields, not yet validated. Under `gap` stand the kind and the reason of a row with no sample.
Draft = dict[str, Any]

NO_TEXT = (
    "log-likelihoods and no generated text, so there is nothing to score; "
    "run a task that generates (generate_until, or _gen in OpenCompass)"
)
_SHORT = 200


class Layout:
    """One way in which records hold samples. An instance serves one document."""

    title: str
    marks: frozenset[str] = frozenset()  # the columns that it is known by
    id_column = "id"
    one_a_row = True  # each record gives exactly one sample
    plain_numbers = True  # a number as target might be an index, a position or an option's text
    lists_missing = False  # a record may stand for a question with no output
    verbatim = False  # no output is taken for a failed generation

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        self.document = document
        self.notes: list[str] = []

    @classmethod
    def matches(cls, document: Document) -> bool:
        return cls.marks <= set(document.columns)

    def companion(self, path: Path) -> Path | None:
        """Where the tool keeps the rest of what belongs to this file."""
        return None

    def accompany(self, companion: Document) -> None:
        """Take in the file that `companion` named."""

    def start(self) -> None:
        """Forget what an earlier pass has seen."""

    def read(self, record: Record) -> Iterator[Draft]:
        """The samples in a record. One of another shape may raise whatever indexing it raises."""
        raise NotImplementedError


def broken(reason: str) -> Draft:
    """The fields of a row that holds no sample. `reason` ends with the cure."""
    return {"gap": ("bad_sample", reason)}


def failed(why: Any) -> Draft:
    """The fields of a generation that failed. `why` is a message, or an API's error object."""
    text = why.get("message") or why.get("code") if isinstance(why, dict) else why
    return {"gap": ("generation_failed", f"generation failed ({str(text)[:_SHORT]}); generate it again")}


def saved_score(tool: str, value: Any, answer: Any = None) -> SavedScore | None:
    """Another tool's verdict, if it is on a scale of 0 to 1."""
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        return None
    return _saved_score(tool, float(value), None if answer is None else str(answer)[:_SHORT])


@lru_cache(maxsize=256)  # most files hold only a few different verdicts
def _saved_score(tool: str, value: float, answer: str | None) -> SavedScore:
    return SavedScore(tool=tool, value=value, answer=answer and answer.encode(errors="replace").decode())


def brief(values: Any) -> Record:
    """The values that are short enough to group by, without the worked solution."""
    return {
        key: value
        for key, value in (values or {}).items()
        if key not in ("solution", "reasoning") and value not in (None, "") and len(str(value)) <= _SHORT
    }


def follow(value: Any, path: str) -> Any:
    """The value at a path such as `response.choices.0.text`, with names in any case; else None."""
    if isinstance(value, str) and value.startswith(("{", "[")):  # JSON in a cell
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, dict) and path in value:
        return value[path]
    step, _, rest = path.partition(".")
    if isinstance(value, dict):
        keys = {fold(key): key for key in value}
        if fold(path) in keys:
            return value[keys[fold(path)]]
        value = value.get(step if step in value else keys.get(fold(step)))
    elif isinstance(value, list) and step.removeprefix("-").isdecimal() and len(step) < 10:
        value = value[int(step)] if -len(value) <= int(step) < len(value) else None
    else:
        return None
    return follow(value, rest) if rest else value
