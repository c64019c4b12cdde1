"""The results of KINA's authors: several responses a question, each with its thinking apart."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import ClassVar

from judge_service.readers.formats.document import Document, Record
from judge_service.readers.layouts.base import Draft, follow
from judge_service.readers.layouts.dataset_row import groups_of, options_of
from judge_service.readers.layouts.table import Table


class KinaResults(Table):
    """A resumed run asks again where a response has no content, and adds the new row to the file."""

    title = "KINA results"
    marks = frozenset({"id", "responses"})
    fixed: ClassVar = {"output": "responses"}
    left_out = frozenset({"request"})

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        self.replaced: Counter[str] = Counter()  # each id's unfinished rows that a later row follows
        unfinished: set[str] = set()
        for _, row in document.rows():
            if isinstance(row, dict):
                if (id := str(row.get("id"))) in unfinished:
                    self.replaced[id] += 1
                    unfinished.remove(id)
                if _is_unfinished(row):
                    unfinished.add(id)
        if self.replaced:
            self.notes.append(f"Unfinished rows that a resumed run replaced: {self.replaced.total():,}.")

    @classmethod
    def matches(cls, document: Document) -> bool:
        firsts = (follow(record, "responses.0") for record in document.head)
        return super().matches(document) and any(isinstance(one, dict) and "content" in one for one in firsts)

    def start(self) -> None:
        self.replaced = self.replaced.copy()

    def read(self, record: Record) -> Iterator[Draft]:
        if self.replaced[id := str(record.get("id"))] and _is_unfinished(record):
            self.replaced[id] -= 1
        else:
            yield from super().read(record)

    def question(self, record: Record) -> Draft:
        """The authors' `metadata` is the dataset's row, with the discipline as `category`."""
        draft, row = super().question(record), record.get("metadata")
        if not isinstance(row, dict) or "ground_truth" not in row:
            return draft
        own = {"input": row.get("question"), "choices": options_of(row), "target": row["ground_truth"]}
        return own | draft | {"metadata": {"discipline": row.get("category")} | groups_of(row)}


def _is_unfinished(record: Record) -> bool:
    responses = record.get("responses")
    return isinstance(responses, list) and any(
        isinstance(each, dict) and each.get("content") is None for each in responses
    )
