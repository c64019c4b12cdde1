"""Langfuse's traces and observations, as its pages download them and as its API and SDK give them."""

from collections.abc import Iterator

from judge_service.readers.file_rows import Record
from judge_service.readers.traces.span import KINDS, Span, first, parsed, passages_in, seconds, token_counts

_SETTING = (
    "leave capture_input and capture_output on (LANGFUSE_OBSERVE_DECORATOR_IO_CAPTURE_ENABLED), "
    "and export the trace with its observations' inputs and outputs"
)
_TRACE_FIELDS = {
    "name": ("name",),
    "tags": ("tags",),
    "user_id": ("userId", "user_id"),
    "session_id": ("sessionId", "session_id"),
    "release": ("release",),
    "version": ("version",),
    "environment": ("environment",),
}
_NOT_THE_USERS = ("attributes", "resourceAttributes", "scope")


def holds_spans(record: Record) -> bool:
    return _is_trace(record.get("trace")) or _is_trace(record) or _is_observation(record)


def read_spans(record: Record) -> Iterator[Span]:
    """The spans of one observation, or of a trace, which itself becomes the outermost span."""
    if _is_observation(record):
        yield _observation(record, str(first(record, "traceId", "trace_id")))
        return
    trace = record["trace"] if _is_trace(record.get("trace")) else record
    id_, start, own = str(trace["id"]), seconds(trace["timestamp"]), parsed(trace.get("metadata"))
    tags = (
        {key: value for key, value in own.items() if key not in _NOT_THE_USERS}
        if isinstance(own, dict)
        else {}
    )
    yield Span(
        trace=id_,
        id=f"trace {id_}",
        is_whole_trace=True,
        kind="step",
        start=start,
        end=start + float(trace.get("latency") or 0),
        input=trace.get("input"),
        output=trace.get("output"),
        metadata=tags
        | {name: parsed(value) for name, keys in _TRACE_FIELDS.items() if (value := first(trace, *keys))},
        setting=_SETTING,
    )
    # A download lists the observations twice, and only those beside the trace have their contents.
    for observation in parsed(record.get("observations") or trace.get("observations")) or ():
        if isinstance(observation, dict):
            yield _observation(observation, id_)


def _is_trace(value: object) -> bool:
    if not (isinstance(value, dict) and {"id", "timestamp"} <= value.keys()):
        return False
    return not value.keys().isdisjoint(("observations", "htmlPath", "html_path", "bookmarked", "projectId"))


def _is_observation(record: Record) -> bool:
    has_place = first(record, "traceId", "trace_id") and first(record, "startTime", "start_time")
    return bool(has_place) and "id" in record and str(record.get("type")).isupper()


def _observation(record: Record, trace: str) -> Span:
    kind, start = (
        KINDS.get(str(record.get("type")).lower(), "other"),
        first(record, "startTime", "start_time"),
    )
    usage = parsed(first(record, "usage", "usageDetails", "usage_details"))
    output = record.get("output")
    # Before Langfuse had a type for retrievers, LangChain's were plain spans that return documents.
    if (
        kind == "step"
        and isinstance(found := parsed(output), list)
        and found
        and first(found[0], "page_content")
    ):
        kind = "retriever"
    has_failed = record.get("level") == "ERROR"
    return Span(
        trace=trace,
        id=str(record["id"]),
        parent=first(record, "parentObservationId", "parent_observation_id"),
        kind=kind,
        name=str(record.get("name")),
        start=seconds(start),
        end=seconds(first(record, "endTime", "end_time") or start),
        input=record.get("input"),
        output=output,
        call_id=first(first(parsed(record.get("metadata")), "attributes"), "gen_ai.tool.call.id"),
        passages=passages_in(output) if kind == "retriever" else [],
        error=str(first(record, "statusMessage", "status_message") or "its level is ERROR")
        if has_failed
        else None,
        model=first(record, "model", "providedModelName"),
        tokens=token_counts(
            first(record, "inputUsage", "promptTokens") or first(usage, "input"),
            first(record, "outputUsage", "completionTokens") or first(usage, "output"),
        ),
        setting=_SETTING,
    )
