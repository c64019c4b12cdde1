"""A submission to the Turkish benchmark. Its rubric is strict, so an answer is passed on as it is."""

import json
from typing import Any

from judge_service.readers.formats.document import Document, Record
from judge_service.readers.layouts.base import Draft
from judge_service.readers.layouts.table import Table
from judge_service.readers.names import NAMES, fold


class Submission(Table):
    title = "a submission of predicted answers"
    marks = frozenset({"predicted_answer"})
    verbatim = True

    @classmethod
    def matches(cls, document: Document) -> bool:
        outputs = NAMES["output"][0].intersection(map(fold, document.columns))
        return super().matches(document) and len(outputs) == 1

    def question(self, record: Record) -> Draft:
        """An error is left out of the mean, so an odd value in an optional field must not cause one."""
        draft = super().question(record)
        reasoning = draft.get("reasoning")
        if isinstance(reasoning, list) and all(isinstance(step, str) for step in reasoning):
            reasoning = "\n".join(reasoning)
        return draft | {
            "reasoning": _as_text(reasoning) or None,
            "finish_reason": _as_text(draft.get("finish_reason")) or None,
            "images": [image for image in draft.get("images", []) if isinstance(image, str)],
        }

    def replies(self, record: Record) -> list[Draft]:
        return [{"output": _as_text(self.output(record))}]


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value if value and not value.isspace() else ""
    return json.dumps(value, ensure_ascii=False, default=str)
