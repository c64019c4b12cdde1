"""A submission to the Turkish benchmark. Its rubric is strict, so an answer is passed on as it is."""

import json

from judge_service.readers.formats.document import Document, Record
from judge_service.readers.layouts.base import Draft
from judge_service.readers.layouts.table import Table
from judge_service.readers.names import NAMES, fold


class Submission(Table):
    title = "a submission of predicted answers"
    marks = frozenset({"predicted_answer"})

    @classmethod
    def matches(cls, document: Document) -> bool:
        outputs = NAMES["output"][0].intersection(map(fold, document.columns))
        return super().matches(document) and len(outputs) == 1

    def replies(self, record: Record) -> list[Draft]:
        answer = self.output(record)
        if answer is None or isinstance(answer, str):
            return [{"output": answer if answer and not answer.isspace() else ""}]
        return [{"output": json.dumps(answer, ensure_ascii=False, default=str)}]
