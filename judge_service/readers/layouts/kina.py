"""The results of KINA's authors: several responses a question, each with its thinking apart."""

from typing import ClassVar

from judge_service.readers.formats.document import Document
from judge_service.readers.layouts.base import follow
from judge_service.readers.layouts.table import Table


class KinaResults(Table):
    title = "KINA results"
    marks = frozenset({"id", "responses"})
    fixed: ClassVar = {"output": "responses"}

    @classmethod
    def matches(cls, document: Document) -> bool:
        contents = (follow(record, "responses.0.content") for record in document.head)
        return super().matches(document) and any(content is not None for content in contents)
