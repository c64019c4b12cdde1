"""One step of a trace, in the one form that every convention is read into."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from judge_service.readers.file_rows import Record

# A `check` is a guardrail or an evaluator, whose calls to a model are no part of the conversation.
Kind = Literal["model", "tool", "retriever", "reranker", "check", "step", "other"]

KINDS: dict[str, Kind] = {
    **dict.fromkeys(
        ("llm", "generation", "chat", "completion", "text_completion", "generate_content"), "model"
    ),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("retriever", "retrieval", "vector_db_retrieve"), "retriever"),
    **dict.fromkeys(("rerank", "reranker"), "reranker"),
    **dict.fromkeys(("guardrail", "evaluator"), "check"),
    **dict.fromkeys(
        ("agent", "chain", "workflow", "task", "span", "invoke_agent", "invoke_workflow"), "step"
    ),
}
REDACTED = "__REDACTED__"  # OpenInference puts this in place of whatever it was told to hide.
_PASSAGE_KEYS = (
    "content",
    "page_content",
    "pageContent",
    "text",
    "chunk",
    "document",
    "node",
    "kwargs",
    "payload",
)


@dataclass(slots=True, eq=False)
class Span:
    """Times are in seconds. `input` and `output` are as they were recorded, or None if they were not.

    Attributes:
        name: For a tool, the tool's name.
        is_whole_trace: Whether it stands for the trace itself, and so holds every span that has no parent.
        setting: What makes its convention record messages.
        is_cut: Whether the SDK dropped some of its messages, because it had too many attributes.
        metadata: The user's own tags.
    """

    trace: str
    id: str
    parent: str | None = None
    kind: Kind = "other"
    name: str = ""
    start: float = 0
    end: float = 0
    input: Any = None
    output: Any = None
    call_id: str | None = None
    passages: list[str] = field(default_factory=list)
    error: str | None = None
    model: str | None = None
    finish_reason: str | None = None
    tokens: tuple[int, int] | None = None
    metadata: Record = field(default_factory=dict)
    is_whole_trace: bool = False
    setting: str = ""
    is_cut: bool = False


def first(record: Any, *keys: str) -> Any:
    """The first of these keys' values that is not blank."""
    if isinstance(record, dict):
        for key in keys:
            if (value := record.get(key)) is not None and value == value and value != "":
                return value
    return None


def parsed(value: Any) -> Any:
    """Attributes hold structures as JSON text, which Langfuse's downloads quote a second time."""
    for _ in range(2):
        if isinstance(value, str) and value.startswith(("{", "[", '"')):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
    return None if value == REDACTED else value


def seconds(time: Any) -> float:
    """A time in ISO form, or as a count of seconds or of any smaller unit since 1970."""
    if isinstance(time, list):  # JavaScript's SDK gives seconds and nanoseconds.
        return float(time[0] + time[1] / 1e9)
    if isinstance(time, str) and not time.replace(".", "", 1).isdecimal():
        time = datetime.fromisoformat(time)
    if isinstance(time, datetime):
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    number = float(time or 0)
    return next(number / unit for unit in (1e9, 1e6, 1e3, 1) if unit == 1 or number / unit > 1e8)


def token_counts(given: Any, taken: Any) -> tuple[int, int] | None:
    """A count that is no number is left out, and does not spoil its span."""
    with suppress(ValueError, TypeError, OverflowError):
        if any(counts := (int(float(given or 0)), int(float(taken or 0)))):
            return counts
    return None


def passages_in(value: Any) -> list[str]:
    """The texts of retrieved documents, in the shapes of the conventions, LangChain and LlamaIndex."""
    value = parsed(value)
    if isinstance(value, list):
        return [passage for item in value for passage in passages_in(item)]
    if isinstance(value, dict):
        inner = first(value, *_PASSAGE_KEYS, "documents", "docs", "results", "nodes")
        return [inner] if isinstance(inner, str) else passages_in(inner)
    return [value] if isinstance(value, str) and value.strip() else []
