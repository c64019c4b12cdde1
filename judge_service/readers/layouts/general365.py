"""General365: the results that its users save, and the responses that its authors' code writes."""

from judge_service.readers.formats.document import Document
from judge_service.readers.layouts.table import Table


class General365Results(Table):
    title = "General365 results"
    marks = frozenset({"id", "category", "ground_truth", "model_output"})


class General365Responses(Table):
    title = "General365 responses"
    marks = frozenset({"question_id", "model_response"})

    @classmethod
    def matches(cls, document: Document) -> bool:
        return set(document.columns) == cls.marks
