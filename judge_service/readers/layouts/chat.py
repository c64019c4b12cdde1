"""Conversations whose last turn is the output, as OpenAI's `messages` or ShareGPT's `conversations`."""

from collections.abc import Mapping
from typing import Any

from judge_service.readers.formats.document import Document, Record
from judge_service.readers.layouts.base import Draft, failed
from judge_service.readers.layouts.cells import as_value
from judge_service.readers.layouts.replies import is_chat, read_replies, role_of
from judge_service.readers.layouts.table import Table
from judge_service.readers.names import NAMES, fold


class Chat(Table):
    title = "chat messages, with the last turn as the output"

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        column = _column(document) or ""
        super().__init__(document, {"input": column, "output": column, **mapping})
        self.one_a_row = True

    @classmethod
    def matches(cls, document: Document) -> bool:
        return _column(document) is not None and NAMES["output"][0].isdisjoint(map(fold, document.columns))

    def replies(self, record: Record) -> list[Draft]:
        turns = _turns(record[self.found["output"]])
        if role_of(turns[-1]) != "assistant":
            return [failed("the conversation does not end with a reply")]
        return read_replies(turns[-1])


def _column(document: Document) -> str | None:
    for column in document.columns:
        if fold(column) in ("messages", "conversations", "conversation"):
            chats = filter(is_chat, (_turns(record.get(column)) for record in document.head))
            if any(isinstance(chat[-1], dict) and role_of(chat[-1]) == "assistant" for chat in chats):
                return column
    return None


def _turns(value: Any) -> Any:
    return as_value(value) if isinstance(value, str) else value
