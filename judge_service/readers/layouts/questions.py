"""The file behind `--dataset`: a table of questions and targets, with no outputs."""

from collections.abc import Iterator

from judge_service.readers.formats.document import Record
from judge_service.readers.layouts.base import Draft
from judge_service.readers.layouts.table import Table


class Questions(Table):
    title = "questions"
    fields = ("id", "target", "input", "choices", "images")

    def read(self, record: Record) -> Iterator[Draft]:
        yield self.question(record)
