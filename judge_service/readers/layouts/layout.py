"""The base class of the layouts, and the helpers that several of them share."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from judge_service.readers.column_names import normalize_name
from judge_service.readers.file_rows import Document, Note, Record
from judge_service.sample import Alternatives, SavedScore

# A sample's fields, not yet validated. In a row with no sample, `gap` holds the kind and the reason.
Draft = dict[str, Any]

NO_TEXT = (
    "log-likelihoods and no generated text, so there is nothing to score; "
    "run a task that generates (generate_until, or _gen in OpenCompass)"
)
_SHORT = 200
# Built-in rubrics read these from the metadata, so they are kept at any length.
_READ_BY_RUBRICS = frozenset({"instruction_id_list", "kwargs", "rubrics", "example_tags", "contexts"})


class Layout:
    """One way in which records hold samples. An instance serves one document.

    Attributes:
        title: Completes "Read FILE as ...".
        benchmark: The one benchmark whose files have this layout, if their names do not give it.
        signature: The columns by which the layout is recognised.
        id_column: Gives the id of a row that cannot be read.
        one_sample_per_row: Whether counting the rows counts the samples.
        ambiguous_numbers: Whether a number as target might be an index, a position or an option's text.
        indexes_by_default: Whether such a number is an index, unless the file seems to count from 1.
        lists_missing: Whether a record may stand for a question with no output.
        verdict_column: The column or path that holds the file's own verdicts, if the layout reads none.
        any_ending: Whether a conversation is a whole transcript even if it does not end with a reply.
        verbatim: Whether outputs that read like a client's error are scored all the same.
    """

    title: str
    benchmark: str | None = None
    signature: frozenset[str] = frozenset()
    id_column = "id"
    one_sample_per_row = True
    ambiguous_numbers = True
    indexes_by_default = False
    lists_missing = False
    verdict_column: str | None = None
    any_ending = False
    verbatim = False

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        self.document = document
        self.notes: list[Note] = []

    @classmethod
    def matches(cls, document: Document) -> bool:
        """Whether the document has this layout."""
        return cls.signature <= set(document.columns)

    def names(self, path: Path) -> tuple[str | None, str | None]:
        """The model and the benchmark, where the tool that saved the file gives them in it or in its name."""
        return None, self.benchmark

    def may_repeat_ids(self) -> bool:
        """Whether an id may be repeated or missing. If not, the check for shared ids can be skipped."""
        return True

    def companion(self, path: Path) -> Path | None:
        """Where the tool keeps the rest of what belongs to this file."""
        return None

    def load_companion(self, companion: Document) -> None:
        """Read the file that `companion` named."""

    def start(self) -> None:
        """Forget what an earlier pass has seen."""

    def read(self, record: Record) -> Iterator[Draft]:
        """The samples in a record. A record of another shape may raise any indexing error."""
        raise NotImplementedError

    def complete(self, draft: Draft) -> None:
        """Finish a draft in place, after a dataset has given it its question."""


def bad_sample(reason: str) -> Draft:
    """The fields of a row that holds no sample. `reason` ends with how to fix it."""
    return {"gap": ("bad_sample", reason)}


def failed_generation(why: Any) -> Draft:
    """The fields of a generation that failed. `why` is a message, or an API's error object."""
    text = why.get("message") or why.get("code") if isinstance(why, dict) else why
    return {"gap": ("generation_failed", f"generation failed ({str(text)[:_SHORT]}); generate it again")}


def saved_score(tool: str, value: Any, answer: Any = None) -> SavedScore | None:
    """Another tool's verdict, if it is on a scale of 0 to 1."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value)
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        return None
    return _saved_score(tool, float(value), None if answer is None else str(answer)[:_SHORT])


@lru_cache(maxsize=256)  # Most files hold only a few different verdicts.
def _saved_score(tool: str, value: float, answer: str | None) -> SavedScore:
    return SavedScore(tool=tool, value=value, answer=answer and answer.encode(errors="replace").decode())


def alternatives(target: Any) -> Any:
    """A list as alternatives, and any other target as it is."""
    return Alternatives(target) if isinstance(target, list) else target


def any_of(draft: Draft) -> Draft:
    """Mark a list of targets as alternatives. The choice grader would otherwise want all of them."""
    if isinstance(draft.get("target"), list) and len(draft["target"]) > 1:
        draft["metadata"] = {"any_target": True} | draft.get("metadata", {})
    return draft


def short_values(values: Any) -> Record:
    """The values that are short enough to group by, without the worked solution."""
    return {
        key: value
        for key, value in (values or {}).items()
        if key in _READ_BY_RUBRICS
        or (key not in ("solution", "reasoning") and value not in (None, "") and len(str(value)) <= _SHORT)
    }


def value_at(value: Any, path: str) -> Any:
    """The value at a path such as `response.choices.0.text`, with names in any case; else None."""
    if isinstance(value, str) and value.startswith(("{", "[")):  # A cell may hold JSON.
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, dict) and path in value:
        return value[path]
    step, _, rest = path.partition(".")
    if isinstance(value, dict):
        keys = {normalize_name(key): key for key in value}
        if normalize_name(path) in keys:
            return value[keys[normalize_name(path)]]
        value = value.get(step if step in value else keys.get(normalize_name(step)))
    elif isinstance(value, list) and step.removeprefix("-").isdecimal() and len(step) < 10:
        value = value[int(step)] if -len(value) <= int(step) < len(value) else None
    else:
        return None
    return value_at(value, rest) if rest else value
