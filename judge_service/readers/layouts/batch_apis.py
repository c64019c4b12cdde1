"""The files of providers' batch APIs. Their outputs hold no target, so a dataset has to give it."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from judge_service.readers.file_rows import Document, Record
from judge_service.readers.layouts.chat_replies import as_input, read_replies
from judge_service.readers.layouts.layout import Draft, Layout, failed_generation, value_at
from judge_service.readers.layouts.plain_tables import QuestionTable, Table

_REQUESTS = ("body", "params", "request")
_PROMPTS = ("messages", "input", "prompt", "contents")


class OpenAiBatchOutput(Layout):
    title = "OpenAI Batch output"
    signature = frozenset({"custom_id", "response"})
    id_column = "custom_id"
    one_sample_per_row = False

    @classmethod
    def matches(cls, document: Document) -> bool:
        shaped = (
            value_at(row, "response.status_code") or value_at(row, "error.code") for row in document.head
        )
        return super().matches(document) and any(shaped)

    def read(self, record: Record) -> Iterator[Draft]:
        response = record.get("response") or {}
        if record.get("error") or response.get("status_code") != 200:
            why = record.get("error") or value_at(response, "body.error")
            replies = [failed_generation(why or f"status {response.get('status_code')}")]
        else:
            replies = read_replies(response["body"])
        for reply in replies:
            yield reply | {"id": record["custom_id"]}


class AnthropicBatchOutput(Layout):
    title = "Anthropic batch results"
    signature = frozenset({"custom_id", "result"})
    id_column = "custom_id"

    @classmethod
    def matches(cls, document: Document) -> bool:
        kinds = (value_at(row, "result.type") for row in document.head)
        known = ("succeeded", "errored", "canceled", "expired")
        return super().matches(document) and any(kind in known for kind in kinds)

    def read(self, record: Record) -> Iterator[Draft]:
        result = record["result"]
        if result.get("message"):
            (reply,) = read_replies(result["message"])
        else:
            reply = failed_generation(
                value_at(result, "error.error") or result.get("error") or result["type"]
            )
        yield reply | {"id": record["custom_id"]}


class GeminiBatchOutput(Table):
    """Lines come back in any order, named by `key`. Those of Vertex AI repeat their request."""

    title = "Gemini batch output"
    fixed_columns: ClassVar = {"id": "key"}
    ignored_columns = frozenset({"request", "status", "error"})

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, {"output": "response", **mapping})
        self.one_sample_per_row = False

    @classmethod
    def matches(cls, document: Document) -> bool:
        paths = ("response.candidates", "response.promptFeedback", "error.code", "status.code")
        shaped = (value_at(row, path) for row in document.head for path in paths)
        return not {"key", "request"}.isdisjoint(document.columns) and any(shaped)

    def question(self, record: Record) -> Draft:
        return {"input": _request_input(record.get("request"))} | super().question(record)

    def replies(self, record: Record) -> list[Draft]:
        output = self.output(record)
        why = record.get("error") or value_at(record, "response.promptFeedback.blockReason")
        if why or not output:
            return [failed_generation(why or record.get("status") or "no reply is saved")]
        return read_replies(output)


class BatchInput(QuestionTable):
    """The requests of a batch, in any of the three providers' forms, as a dataset."""

    ignored_columns = frozenset({"method", "url", *_REQUESTS})

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        column = "custom_id" if "custom_id" in document.columns else "key"
        super().__init__(document, {"id": column, **mapping})

    @classmethod
    def matches(cls, document: Document) -> bool:
        has_id = not {"key", "custom_id"}.isdisjoint(document.columns)
        return has_id and any(_request(row).keys() & _PROMPTS for row in document.head)

    def question(self, record: Record) -> Draft:
        return {"input": _request_input(_request(record))} | super().question(record)


def _request(record: Record) -> Record:
    return next((record[key] for key in _REQUESTS if isinstance(record.get(key), dict)), {})


def _request_input(request: Any) -> Any:
    """A request's prompt. Anthropic and Gemini keep the system prompt apart from the messages."""
    if not isinstance(request, dict):
        return None
    prompt = next((request[key] for key in _PROMPTS if request.get(key)), None)
    system = request.get("system") or value_at(request, "systemInstruction.parts")
    if system and isinstance(prompt, list):
        prompt = [{"role": "system", "content": system}, *prompt]
    return as_input(prompt)
