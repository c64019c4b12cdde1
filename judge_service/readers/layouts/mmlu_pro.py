"""The outputs that MMLU-Pro publishes. `pred` is the publisher's reading, and never the output."""

from collections.abc import Mapping
from typing import Any

from judge_service.readers.formats.document import Document, Record
from judge_service.readers.layouts.base import Draft, saved_score
from judge_service.readers.layouts.table import Table

_OUTPUTS = ("model_outputs", "generated_text", "response", "rationale")  # by the script that saved the row


class MmluPro(Table):
    title = "MMLU-Pro outputs"
    marks = frozenset({"question_id", "options", "answer", "answer_index", "pred"})
    left_out = frozenset({"pred", "cot_content", "answer_index", *_OUTPUTS})

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        self.outputs = [] if "output" in mapping else [name for name in _OUTPUTS if name in document.columns]
        super().__init__(document, {"output": self.outputs[0], **mapping} if self.outputs else mapping)

    @classmethod
    def matches(cls, document: Document) -> bool:
        return cls.marks <= set(document.columns)

    def output(self, record: Record) -> Any:
        for name in self.outputs:
            if name in record:
                return record[name]
        return super().output(record)

    def question(self, record: Record) -> Draft:
        draft = super().question(record)
        read = record.get("pred") or None
        draft["saved_score"] = saved_score(
            "MMLU-Pro", read is not None and read == record.get("answer"), read
        )
        return draft
