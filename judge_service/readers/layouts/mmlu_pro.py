"""The outputs that MMLU-Pro publishes. `pred` is the publisher's reading, and never the output."""

from judge_service.readers.formats.document import Document, Record
from judge_service.readers.layouts.base import Draft, saved_score
from judge_service.readers.layouts.table import Table


class MmluPro(Table):
    title = "MMLU-Pro outputs"
    marks = frozenset({"question_id", "options", "answer", "answer_index", "pred"})
    left_out = frozenset({"pred", "cot_content", "answer_index"})

    @classmethod
    def matches(cls, document: Document) -> bool:
        return cls.marks <= set(document.columns)

    def question(self, record: Record) -> Draft:
        draft = super().question(record)
        read = record.get("pred") or None
        draft["saved_score"] = saved_score(
            "MMLU-Pro", read is not None and read == record.get("answer"), read
        )
        return draft
