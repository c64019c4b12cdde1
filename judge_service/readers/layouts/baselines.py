"""Rows that hold two replies to compare: the output, and the baseline."""

import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any

from judge_service.errors import InputError
from judge_service.readers.column_names import has_output_column, normalize_name
from judge_service.readers.file_rows import Document, Record
from judge_service.readers.layouts.cells import as_replies, as_value
from judge_service.readers.layouts.chat_replies import is_conversation, read_replies, role_of, unwrap_chat
from judge_service.readers.layouts.layout import Draft, bad_sample, value_at
from judge_service.readers.layouts.plain_tables import Table
from judge_service.readers.layouts.spoiled_cells import spoiled_cell

_SIDE = re.compile(r"(?:text|response|answer)?(chosen|rejected)(?:text|response|answer|completion)?")
_OTHER_SIDES = {"preferredoutput": "chosen", "nonpreferredoutput": "rejected"}  # These are OpenAI's names.
_SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant): ?")


class Preferences(Table):
    """Preference data, as for DPO. The chosen reply is the output, and the rejected one the baseline.

    Each may be text, a message or a whole conversation. Lists of replies give an attempt for each pair.
    """

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        sides = _sides(document)
        is_swapped = normalize_name(mapping.get("output", "")) == normalize_name(sides["rejected"])
        self.baseline = sides["chosen" if is_swapped else "rejected"]
        own = {"output": sides["chosen"]}
        if "conversations" in document.columns:  # ShareGPT's layout has the earlier turns there.
            own["input"] = "conversations"
        super().__init__(document, {**own, **mapping})
        self.title = f'pairs, with output "{self.found["output"]}" and baseline "{self.baseline}"'
        self.one_sample_per_row = False

    @classmethod
    def matches(cls, document: Document) -> bool:
        sides = _sides(document)
        return (
            len(sides) == 2
            and not has_output_column(document)
            and not any(isinstance(row.get(sides["chosen"]), bool) for row in document.head)
        )

    def output(self, record: Record) -> Any:
        return self._side(record, self.found["output"])

    def read(self, record: Record) -> Iterator[Draft]:
        given = self._side(record, self.baseline)
        if given in (None, []):
            yield self.question(record) | bad_sample(f'"{self.baseline}" is missing; give the other reply')
            return
        is_several = isinstance(given, list) and all(isinstance(reply, str) for reply in given)
        for draft in super().read(record):
            for baseline in given if is_several else [given]:
                pair = align_baseline(draft | {"metadata": draft["metadata"] | {"baseline": baseline}})
                # A rubric may also name the other reply by its column.
                pair["metadata"][self.baseline] = pair["metadata"]["baseline"]
                yield pair if self.document.typed else pair | spoiled_cell(pair, {})

    def _side(self, record: Record, column: str) -> Any:
        value = self.cell(record, column)
        if isinstance(value, int | float):
            return str(value) if value == value else None  # NaN is a data frame's blank.
        if isinstance(value, dict) and value.keys() <= {"content", "text"}:
            return value | {"role": "assistant"}
        if not isinstance(value, str):
            return unwrap_chat(value)
        if _SPEAKER.match(value) and value.lstrip().startswith("Human") and "\n\nAssistant:" in value:
            _, *parts = _SPEAKER.split(value)  # HH-RLHF writes a conversation as one text.
            return [
                {"role": role, "content": text} for role, text in zip(parts[::2], parts[1::2], strict=True)
            ]
        return unwrap_chat(as_replies(value)) if self._saves_replies or not self.document.typed else value


def _sides(document: Document) -> dict[str, str]:
    """The columns of the chosen and the rejected reply. The shortest name of each wins."""
    columns = sorted(document.columns, key=len, reverse=True)
    names = {column: normalize_name(column) for column in columns}
    matches = {column: _SIDE.fullmatch(_OTHER_SIDES.get(name, name)) for column, name in names.items()}
    return {match[1]: column for column, match in matches.items() if match}


def align_baseline(draft: Draft) -> Draft:
    """Read a baseline of chat messages as the output was read, so that a judge is shown both alike.

    The turns that both conversations share are the input, and each reply is what follows them.
    """
    metadata = draft.get("metadata")
    baseline = metadata.get("baseline") if isinstance(metadata, dict) else None
    turns = [baseline] if isinstance(baseline, dict) else baseline
    if "gap" in draft or not is_conversation(turns):
        return draft
    other, *others = read_replies(turns)
    if others:
        return draft
    if "gap" in other:
        return draft | other | {"input": draft.get("input")}
    ours, theirs, reply = draft.get("input"), other.get("input") or [], other["output"]
    if not ours:
        draft = draft | {"input": theirs or None}
    elif "assistant" in map(role_of, theirs) and ours != theirs:
        ours = ours if isinstance(ours, list) else [{"role": "user", "content": ours}]
        shared = sum(1 for _ in takewhile(lambda two: two[0] == two[1], zip(ours, theirs, strict=False)))
        draft = draft | {"input": ours[:shared] or None, "output": _after(ours[shared:], draft["output"])}
        reply = _after(theirs[shared:], reply)
    return draft | {"metadata": draft["metadata"] | {"baseline": reply}}


def _after(earlier: list[Record], reply: Any) -> Any:
    if not earlier:
        return reply
    last = {"role": "assistant", "content": reply} if isinstance(reply, str) else reply
    return [*earlier, *(last if isinstance(last, list) else [last])]


def refuse_same_baseline(document: Document, output: str, baseline: str) -> None:
    """Raise `InputError` if the baseline's column repeats the output's, since every pair would tie."""
    for _, row in document.rows():
        if isinstance(row, dict) and value_at(row, output) != value_at(row, baseline):
            return
    others = [
        f'"{column[:60]}"'
        for column in document.columns
        if column not in (output, baseline) and any(_is_text(row.get(column)) for row in document.head)
    ]
    raise InputError(
        f'{document.name}: the output "{output}" and the baseline "{baseline}" are the same text in every '
        f"row, so all would tie; the other columns of text are {', '.join(others[:20]) or 'none'}",
        "name the two replies with {map=output=COLUMN} and {map=metadata.baseline=COLUMN}",
    )


def _is_text(cell: Any) -> bool:
    return bool(cell) and isinstance(as_value(cell) if isinstance(cell, str) else cell, str | list | dict)
