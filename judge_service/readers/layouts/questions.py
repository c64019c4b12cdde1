"""The file behind `--dataset`: a table of questions and targets, with no outputs."""

from collections.abc import Iterator, Mapping

from judge_service.readers.formats.document import Document, Record
from judge_service.readers.layouts.base import Draft
from judge_service.readers.layouts.table import Table


class Questions(Table):
    title = "questions"
    fields = ("id", "target", "input", "choices", "images")

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        self.plain_numbers = not (document.typed and self.found.get("target") == "target")

    def read(self, record: Record) -> Iterator[Draft]:
        yield self.question(record)
