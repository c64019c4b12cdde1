"""One pass over a file in its layout, and the checks that are made on each row.

A row that cannot be read becomes a gap, and the pass goes on.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import cache
from itertools import islice

from judge_service.questions import RowKind
from judge_service.readers.file_rows import (
    MAX_EXPANSION,
    MB,
    WRONG_SHAPE,
    BadRow,
    Note,
    Record,
    repeat_budget,
)
from judge_service.readers.layouts.baselines import align_baseline
from judge_service.readers.layouts.cells import as_id
from judge_service.readers.layouts.layout import Draft, Layout, bad_sample, failed_generation, value_at
from judge_service.readers.layouts.plain_tables import Table
from judge_service.readers.layouts.verdict_columns import add_verdicts
from judge_service.readers.mapping import remap
from judge_service.sample import Sample

Located = tuple[str, int, Draft]  # The row's location and index, and one sample in it.
Drafts = Callable[[], Iterator[Located]]  # Each call starts a new pass.
DRAFTS = RowKind[Located](lambda row: row[2], lambda row, changes: (row[0], row[1], row[2] | changes))

_MAX_COUNTED = 20_000

_WATCHED_IDS = 1000  # Ids that start again for each subject repeat the first ones.
# How VLMEvalKit, the clients of OpenAI and Anthropic, and LiteLLM begin an error.
_FAILURE = re.compile(
    r"Failed to obtain answer via API|(?:Error: )?Error code: [45]\d\d - |litellm\.\w+Error: "
)
_SHARED_IDS = Note(
    "Rows with one id have different targets, yet count as attempts at one question",
    "give each question its own id, or name another column with {map=id=COLUMN}",
)


def read_drafts(layout: Layout, mapping: Mapping[str, str]) -> Iterator[Located]:
    """Each sample in the layout's document, not yet validated, with its location and its row's index."""
    layout = copy(layout)  # Passes must share no state.
    layout.start()
    verdict_column = mapping.get("saved_score", layout.verdict_column)
    budget = repeat_budget(layout.document.size)
    # Our own samples are passed on as they are, so that they score as they would over HTTP.
    has_baselines = "metadata.baseline" in mapping or (isinstance(layout, Table) and layout.has_baselines)
    for index, (location, row) in enumerate(layout.document.rows()):
        if isinstance(row, BadRow):
            yield location, index, bad_sample(row.reason)
            continue
        try:
            drafts = list(layout.read(row))
            if len(drafts) > 1:
                budget -= _repeated_size(drafts, budget)
            if "saved_score" in mapping:
                drafts = [draft | {"saved_score": None} for draft in drafts]
            if verdict_column:
                add_verdicts(drafts, row, verdict_column)
            if mapping:
                drafts = [remap(draft, row, mapping, layout) for draft in drafts]
            if has_baselines:
                drafts = list(map(align_baseline, drafts))
        except WRONG_SHAPE as error:
            drafts = [bad_sample(_explain(error)) | {"id": _id_of(row, layout)}]
        for draft in drafts:
            yield location, index, draft


def _repeated_size(drafts: list[Draft], budget: int) -> int:
    """The size of the copies of a row's question, since each attempt's result stores one."""
    question = {field: value for field, value in drafts[-1].items() if field not in ("output", "reasoning")}
    size = len(repr(question)) * (len(drafts) - 1)
    if size > budget:
        raise ValueError(
            f"the row's {len(drafts):,} attempts would store its question in {size // MB:,} MB, "
            f"past the limit of {MAX_EXPANSION} times the file's size; shorten it, or give fewer attempts"
        )
    return size


def count_drafts(layout: Layout, mapping: Mapping[str, str]) -> int | None:
    """How many drafts a pass gives, or None where counting would take about as long as reading."""
    if layout.one_sample_per_row and (rows := layout.document.count()) is not None:
        return rows
    count = sum(1 for _ in islice(read_drafts(layout, mapping), _MAX_COUNTED))
    return count if count < _MAX_COUNTED else None


def _explain(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f'"{error.args[0]}" is missing; correct or remove the row'
    if type(error) is ValueError and "; " in str(error):  # A layout's own message has its hint.
        return str(error)
    return "the row is not shaped like the others; correct or remove it"


def _id_of(row: Record, layout: Layout) -> object:
    return as_id(value_at(row, layout.id_column), layout.document.typed)


def with_own_ids(drafts: Drafts) -> Drafts:
    """Give each row with no id its index, or `row-INDEX` where the index is another row's id."""

    @cache
    def taken() -> set[str]:
        return {str(draft["id"]) for _, _, draft in drafts() if draft.get("id") is not None}

    def rows() -> Iterator[Located]:
        for location, index, draft in drafts():
            if draft.get("id") is None and draft.get("gap", [""])[0] != "bad_sample":
                draft = draft | {"id": f"row-{index}" if str(index) in taken() else index}
            yield location, index, draft

    return rows


def failure_in(draft: Draft) -> Draft | None:
    """The fields of a gap, if the row is surely a failed generation that was saved as a reply."""
    if draft.get("finish_reason") == "error":
        return failed_generation("its finish reason is error")
    output = draft.get("output")
    return failed_generation(output) if isinstance(output, str) and _FAILURE.match(output) else None


class RowChecks:
    """Watches one pass over the samples, and adds to `notes` what may make the score wrong."""

    def __init__(self, notes: list[Note]) -> None:
        self._notes = notes
        self._targets: dict[object, object] = {}
        self._first_seen: dict[str, str] = {}  # The location of the first row of each kind.

    def see(self, location: str, draft: Draft, sample: Sample) -> None:
        if len(self._targets) < _WATCHED_IDS:
            self._targets.setdefault(sample.id, sample.target)
        if self._targets.get(sample.id, sample.target) != sample.target:
            self._note(_SHARED_IDS)
        if isinstance(output := draft.get("output"), dict) and "role" not in output:
            self._first_seen.setdefault("object", location)

    def finish(self) -> None:
        if location := self._first_seen.get("object"):
            problem = f"Outputs that are objects (first {location}) were scored as JSON text"
            self._note(Note(problem, "if the reply is one of their fields, give {map=output=COLUMN.FIELD}"))

    def _note(self, note: Note) -> None:
        if note not in self._notes:
            self._notes.append(note)
