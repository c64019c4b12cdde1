"""MIA-Bench's responses and instructions, which the image's URL joins."""

from typing import ClassVar

from judge_service.readers.formats.document import Document, Record
from judge_service.readers.layouts.base import Draft, failed, follow
from judge_service.readers.layouts.questions import Questions
from judge_service.readers.layouts.table import Table
from judge_service.readers.names import NAMES, fold


class MiaResponses(Table):
    title = "MIA-Bench responses"
    fixed: ClassVar = {"output": "text", "id": "question_id"}
    left_out = frozenset({"url", "answer_id"})

    @classmethod
    def matches(cls, document: Document) -> bool:
        names = set(map(fold, document.columns))
        if "prompt" not in names and len(names) > 2:  # then `text` may well be the question
            return False
        return "text" in names and bool(names & {"url", "questionid"}) and not names & NAMES["output"][0]

    def question(self, record: Record) -> Draft:
        draft = super().question(record)
        return draft | {"id": follow(record, "url") or draft.get("id")}

    def replies(self, record: Record) -> list[Draft]:
        if self.output(record) == "error":
            return [failed('its text is "error"')]
        return super().replies(record)


class MiaInstructions(Questions):
    marks = frozenset({"image", "instruction", "components"})
    fixed: ClassVar = {"id": "image", "images": "image", "input": "instruction"}
    left_out = frozenset({"num_of_component", "image_name"})

    def question(self, record: Record) -> Draft:
        draft = super().question(record)
        draft["metadata"]["instruction"] = draft.get("input")
        return draft
