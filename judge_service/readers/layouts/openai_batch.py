"""The files of OpenAI's Batch API. Outputs hold neither question nor target: those come from `--dataset`."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from judge_service.readers.formats.document import Document, Record
from judge_service.readers.layouts.base import Draft, Layout, failed, follow
from judge_service.readers.layouts.questions import Questions
from judge_service.readers.layouts.replies import read_replies


class BatchOutput(Layout):
    title = "OpenAI Batch output"
    marks = frozenset({"custom_id", "response"})
    id_column = "custom_id"
    one_a_row = False

    @classmethod
    def matches(cls, document: Document) -> bool:
        shaped = (follow(row, "response.status_code") or follow(row, "error.code") for row in document.head)
        return super().matches(document) and any(shaped)

    def read(self, record: Record) -> Iterator[Draft]:
        response = record.get("response") or {}
        if record.get("error") or response.get("status_code") != 200:
            why = record.get("error") or follow(response, "body.error")
            replies = [failed(why or f"status {response.get('status_code')}")]
        else:
            replies = read_replies(response["body"])
        for reply in replies:
            yield reply | {"id": record["custom_id"]}


class BatchInput(Questions):
    marks = frozenset({"custom_id", "body"})
    fixed: ClassVar = {"id": "custom_id"}
    left_out = frozenset({"method", "url"})

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        paths = (f"body.{key}" for key in ("messages", "input", "prompt"))
        prompt = next((path for path in paths if follow(document.head[0], path)), "body.messages")
        super().__init__(document, {"input": prompt, **mapping})
