"""OpenTelemetry's spans, with attributes in the GenAI convention, old or new, or in OpenInference's."""

import base64
from collections.abc import Iterator
from typing import Any

from judge_service.readers.file_rows import Record
from judge_service.readers.layouts.chat_replies import is_saved_reply
from judge_service.readers.traces.span import (
    KINDS,
    REDACTED,
    Kind,
    Span,
    first,
    parsed,
    passages_in,
    seconds,
    token_counts,
)
from judge_service.readers.traces.turns import as_text

_GENAI_SETTING = (
    "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT to SPAN_ONLY (true in older versions), "
    "with OpenLLMetry set TRACELOOP_TRACE_CONTENT to true, or with Pydantic AI set include_content to True"
)
_OPENINFERENCE_SETTING = (
    "unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and the other OPENINFERENCE_HIDE_ variables"
)
# OTLP nests spans under their resource and scope, and Tempo has its own names for both.
_NESTING = (
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans"),
    *("instrumentationLibrarySpans", "spans", "resourceLogs", "scopeLogs", "logRecords"),
)
# The values of these attributes are structures of their own, so they are not flattened.
_WHOLE = (
    ".messages",
    ".value",
    "instructions",
    ".arguments",
    ".result",
    "metadata",
    "gen_ai.retrieval.documents",
    "final_result",
)
_INDEXED_MESSAGES = ("llm.input_messages.", "gen_ai.prompt.")
_KIND_KEYS = (
    "openinference.span.kind",
    "gen_ai.operation.name",
    "llm.request.type",
    "traceloop.span.kind",
    "langfuse.observation.type",
)
_MODEL_KEYS = (
    "gen_ai.response.model",
    "llm.model_name",
    "gen_ai.request.model",
    "langfuse.observation.model.name",
)
_TAGS = {
    "session_id": ("session.id", "gen_ai.conversation.id", "langfuse.session.id"),
    "user_id": ("user.id", "enduser.id", "langfuse.user.id"),
    "tags": ("tag.tags", "langfuse.trace.tags", "langfuse.tags"),
    "service": ("service.name",),
    "release": ("service.version",),
    "environment": ("deployment.environment.name", "deployment.environment"),
}
_TAG_PREFIXES = ("traceloop.association.properties.", "langfuse.trace.metadata.", "metadata.")
# An attribute outside these namespaces is the application's own.
_STANDARD = frozenset(
    [
        "gen_ai",
        "llm",
        "openinference",
        "input",
        "output",
        "retrieval",
        "reranker",
        "embedding",
        "tool",
        "tag",
        "traceloop",
        "langfuse",
        "gcp",
        "graph",
        "http",
        "url",
        "server",
        "client",
        "network",
        "user_agent",
        "rpc",
        "db",
        "code",
        "thread",
        "process",
        "telemetry",
        "service",
        "deployment",
        "host",
        "os",
        "otel",
        "error",
        "exception",
        "session",
        "user",
        "enduser",
        "openai",
        "logfire",
        "pydantic_ai",
        "final_result",
        "events",
        "metadata",
    ]
)


def holds_spans(record: Record) -> bool:
    inner = first(record, *_NESTING)
    if isinstance(inner, list):
        return any(isinstance(item, dict) and holds_spans(item) for item in inner)
    # A table of outputs may well say which span each row came from.
    has_attributes = any(key.startswith("attributes") or key == "startTimeUnixNano" for key in record)
    return has_attributes and all(_ids(record))


def read_spans(record: Record, resource: Record | None = None) -> Iterator[Span]:
    """The spans in a record, which is one span or any level of OTLP's nesting."""
    if own := record.get("resource"):
        resource = _attributes(own.get("attributes", own))
    if nested := [record[key] for key in _NESTING if isinstance(record.get(key), list)]:
        for item in (item for items in nested for item in items):
            yield from read_spans(item, resource)
    elif all(_ids(record)):
        yield (
            _log_record(record)
            if "body" in record or "eventName" in record
            else _span(record, resource or {})
        )
    elif "body" not in record and not record.keys() & {"resource", "scope"}:
        raise ValueError("the row is no span, since it lacks a trace id or a span id; correct or remove it")


def _ids(record: Record) -> tuple[Any, Any]:
    context = first(record, "context", "spanContext")
    own = context if isinstance(context, dict) else record
    return first(own, "traceId", "trace_id", "context.trace_id"), first(
        own, "spanId", "span_id", "context.span_id"
    )


def _in_hex(trace: str) -> str:
    """Protobuf's own JSON writes an id in base64, and Python's console puts `0x` before it."""
    return (
        base64.b64decode(trace).hex()
        if len(trace) == 24 and trace.endswith("==")
        else trace.removeprefix("0x")
    )


def _span(record: Record, resource: Record) -> Span:
    # A data frame from Phoenix has a column for each attribute.
    columns = {
        key.removeprefix("attributes."): value for key, value in record.items() if "attributes." in key
    }
    given = _attributes(record.get("attributes")) | _attributes(columns)
    events = [*(first(record, "events", "span_events") or ()), *(parsed(given.get("events")) or ())]
    asked, replied, details = _from_events(events)
    given |= details
    is_openinference = "openinference.span.kind" in given or "span_kind" in record
    written = str(first(given, *_KIND_KEYS) or record.get("span_kind")).lower()
    if str(record.get("name")).endswith("._prepare_chat_with_tools"):
        written = "chain"  # LlamaIndex marks the method that builds a request as a call to a model too.
    asked, replied = _asked(given) or asked, _replied(given) or replied
    model = first(given, *_MODEL_KEYS)
    kind = KINDS.get(written) or (
        "model" if (asked or replied or model) and "embed" not in written else "other"
    )
    # An SDK keeps only 128 attributes, and each message takes two. Of a long chat, only the raw request and
    # response are whole, so they are read in place of the messages.
    is_cut = kind == "model" and _lacks_messages(record, given)
    if is_cut and "input.value" in given:
        asked, is_cut = [], False
        if "output.value" in given:
            replied = []
    asked, replied = _input(kind, asked, given), _output(kind, replied, given)
    reasons = parsed(first(given, "gen_ai.response.finish_reasons", "llm.finish_reason"))
    trace, id_ = _ids(record)
    return Span(
        trace=_in_hex(str(trace)),
        id=str(id_),
        parent=first(record, "parentSpanId", "parent_span_id", "parent_id", "parentId")
        or first(record.get("parentSpanContext"), "spanId"),
        kind=kind,
        name=str((kind == "tool" and first(given, "gen_ai.tool.name", "tool.name")) or record.get("name")),
        start=seconds(first(record, "startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")),
        end=seconds(first(record, "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")),
        input=asked,
        output=replied,
        call_id=first(given, "gen_ai.tool.call.id", "tool.id", "tool_call.id"),
        passages=passages_in(
            given.get("gen_ai.retrieval.documents")
            or _listed(given, "retrieval.documents")
            or _listed(given, "reranker.output_documents")
            or (
                kind == "retriever" and first(given, "langfuse.observation.output", "traceloop.entity.output")
            )
        ),
        error=_error(record, given),
        model=model,
        finish_reason=str(reasons[0]) if isinstance(reasons, list) and reasons else reasons or None,
        tokens=_tokens(given),
        metadata=_tags(resource | given) if kind in ("model", "step", "other") else {},
        setting=_OPENINFERENCE_SETTING if is_openinference else _GENAI_SETTING,
        is_cut=is_cut,
    )


def _tokens(given: Record) -> tuple[int, int] | None:
    """The tokens in and out. Langfuse's SDK keeps both in one attribute of its own."""
    usage = parsed(given.get("langfuse.observation.usage_details"))
    return token_counts(
        first(given, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
        or first(usage, "input", "input_tokens", "prompt_tokens"),
        first(
            given,
            "gen_ai.usage.output_tokens",
            "gen_ai.usage.completion_tokens",
            "llm.token_count.completion",
        )
        or first(usage, "output", "output_tokens", "completion_tokens"),
    )


def _lacks_messages(record: Record, given: Record) -> bool:
    """Whether the SDK dropped attributes from a span that records its messages one by one."""
    dropped = first(record, "droppedAttributesCount", "dropped_attributes_count")
    return bool(int(dropped or 0)) and any(key.startswith(_INDEXED_MESSAGES) for key in given)


def _log_record(record: Record) -> Span:
    """The older convention logs each message apart from its span. It is merged into the span of its id."""
    body = parsed(_value(record.get("body")))
    event = {"name": record.get("eventName"), "attributes": _attributes(record.get("attributes"))}
    asked, replied, details = _from_events([event | {"body": body}])
    trace, id_ = _ids(record)
    return Span(
        _in_hex(str(trace)), str(id_), input=_asked(details) or asked, output=_replied(details) or replied
    )


def _input(kind: Kind, messages: Any, given: Record) -> Any:
    if kind == "tool":
        messages = first(given, "gen_ai.tool.call.arguments")
    # For a LangChain chain or graph, OpenInference lists only the first of the messages in `input.value`.
    if kind == "step" and "llm.input_messages.0.message.role" in given:
        messages = given.get("input.value") or messages
    return _or_value(messages, given, "input")


def _output(kind: Kind, messages: Any, given: Record) -> Any:
    if kind == "tool":
        messages = first(given, "gen_ai.tool.call.result")
    # Pydantic AI records exactly what its agent returned, so no field is to be picked out of it.
    elif kind == "step" and (result := first(given, "final_result")) is not None:
        return [{"role": "assistant", "content": result if isinstance(result, str) else as_text(result)}]
    elif kind == "model" and isinstance(messages, list) and len(messages) > 1:
        # The response itself shows whether its messages are choices or the steps of one reply.
        if response := _response(given):
            return response
        if str(given.get("gen_ai.request.choice.count", 1)) != "1":
            messages = messages[:1]
    # OpenInference has no attribute for a refusal, which is then only in the response itself.
    elif messages == [{"role": "assistant", "content": None}] and (response := _response(given)):
        return response
    return _or_value(messages, given, "output")


def _response(given: Record) -> Record | None:
    """The provider's own response, if the span kept it."""
    value = parsed(given.get("output.value"))
    return value if isinstance(value, dict) and is_saved_reply(value) else None


def _or_value(found: Any, given: Record, side: str) -> Any:
    """The span's raw input or output stands in for messages that are missing, or whose text is hidden."""
    value = first(given, f"{side}.value", f"traceloop.entity.{side}", f"langfuse.observation.{side}")
    if found not in (None, []) and not (value and REDACTED in str(found)):
        value = found
    return _from_openllmetry(value) if "traceloop.span.kind" in given else value


def _from_openllmetry(recorded: Any) -> Any:
    """OpenLLMetry records all the arguments of LangChain's callback, of which only one is the value."""
    value = parsed(recorded)
    if isinstance(value, dict) and "kwargs" in value:
        for key in ("inputs", "input_str", "outputs", "output"):
            if key in value and (value[key] is not None or key.startswith("output")):
                return value[key]
    return recorded


def _asked(given: Record) -> Any:
    messages = (
        parsed(first(given, "gen_ai.input.messages", "gen_ai.prompt"))
        or list(map(_from_openinference, _listed(given, "llm.input_messages")))
        or _listed(given, "gen_ai.prompt")
        or first(parsed(given.get("gcp.vertex.agent.llm_request")), "contents")
    )
    if (system := parsed(first(given, "gen_ai.system_instructions", "system_prompt"))) and isinstance(
        messages, list
    ):
        return [{"role": "system", "content": system}, *messages]
    return messages


def _replied(given: Record) -> Any:
    return (
        parsed(first(given, "gen_ai.output.messages", "gen_ai.completion"))
        or list(map(_from_openinference, _listed(given, "llm.output_messages")))
        or [
            {"role": "assistant", "content": None} | message
            for message in _listed(given, "gen_ai.completion")
        ]
        or first(parsed(given.get("gcp.vertex.agent.llm_response")), "content")
    )


def _from_openinference(item: Record) -> Record:
    message = item.get("message", item)
    parts = (part.get("message_content", part) for part in message.get("contents", ()))
    content = [
        {"type": "image_url", "image_url": part["image"]["image"]} if "image" in part else part
        for part in parts
    ]
    calls = [call.get("tool_call", call) for call in message.get("tool_calls", ())]
    if name := message.get("function_call_name"):
        calls.append({"name": name, "arguments": message.get("function_call_arguments_json")})
    kept = {key: message[key] for key in ("role", "tool_call_id", "name") if key in message}
    return (
        kept
        | {"content": message.get("content") or content or None}
        | ({"tool_calls": calls} if calls else {})
    )


def _from_events(events: list[Record]) -> tuple[list[Record], list[Record], Record]:
    """The messages that were sent and received, and the attributes that other events add to their span."""
    asked, replied = [], []
    details: Record = {}
    for event in events:
        given = _pairs(event.get("attributes")) or event
        name = str(first(event, "name", "event_name") or given.get("event.name"))
        body = first(event, "body") or parsed(given.get("gen_ai.event.content")) or given
        if name == "gen_ai.choice":
            if str(body.get("index") or 0) != "0":
                continue  # An application uses the first of several choices.
            message = parsed(body.get("message"))
            is_whole = isinstance(message, dict) and message.keys() & {"role", "content", "tool_calls"}
            fields = message if is_whole else {"content": message or None}
            replied.append({"role": "assistant", "finish_reason": body.get("finish_reason")} | fields)
        elif name.startswith("gen_ai.") and name.endswith(".message"):
            content = body.get("content")
            asked.append(
                {
                    "role": name.split(".")[1],
                    "content": parsed(content) if str(content).startswith('[{"') else content,
                    "tool_calls": parsed(body.get("tool_calls")),
                    "tool_call_id": body.get("id"),
                }
            )
        elif name.startswith("gen_ai.") or name == "exception":
            details |= given
    return asked, replied, details


def _error(record: Record, given: Record) -> str | None:
    status = record.get("status")
    code = first(status, "code", "status_code") or first(record, "status_code") or status
    if not (code == 2 or (isinstance(code, str) and code.upper().endswith("ERROR")) or "error.type" in given):
        return None
    said = first(status, "message", "description") or record.get("status_message")
    return str(said or first(given, "exception.message", "error.type") or "its status is error")


def _tags(given: Record) -> Record:
    tags = {}
    for key, value in given.items():
        if key.startswith(_TAG_PREFIXES):
            tags[key.rpartition(".")[2]] = parsed(value)
        elif key.partition(".")[0] not in _STANDARD:
            tags[key] = value
    own = parsed(given.get("metadata"))
    named = {name: parsed(value) for name, keys in _TAGS.items() if (value := first(given, *keys))}
    return tags | (own if isinstance(own, dict) else {}) | named


def _attributes(given: Any, prefix: str = "") -> Record:
    """Attributes under dotted names, whether they were saved so, nested, or as OTLP's list of pairs."""
    flat: Record = {}
    for key, value in _pairs(given).items():
        name = f"{prefix}{key}"
        is_list = isinstance(value, list) and value and isinstance(value[0], dict)
        if (is_list or isinstance(value, dict)) and not name.endswith(_WHOLE):
            flat |= _attributes(dict(enumerate(value)) if is_list else value, f"{name}.")
        # A hidden text keeps its mark, since the message would otherwise look like an empty one.
        elif value is not None and (value != REDACTED or name.endswith((".message.content", "content.text"))):
            flat[name] = value
    return flat


def _pairs(given: Any) -> Record:
    given = parsed(given) or {}
    return given if isinstance(given, dict) else {pair["key"]: _value(pair.get("value")) for pair in given}


def _value(typed: Any) -> Any:
    """OTLP wraps each value in an object whose key names its type."""
    if not isinstance(typed, dict) or len(typed) != 1:
        return typed or None
    ((kind, value),) = typed.items()
    if kind in ("arrayValue", "array_value"):
        return list(map(_value, value.get("values", ())))
    if kind in ("kvlistValue", "kvlist_value"):
        return _pairs(value.get("values"))
    if kind in ("intValue", "int_value"):
        return int(value)
    return value if kind.lower().endswith("value") else typed


def _listed(given: Record, prefix: str) -> list[Record]:
    """The list that attributes such as `PREFIX.0.role` spell out."""
    tree: Record = {}
    prefix += "."
    for key, value in given.items():
        if key.startswith(prefix) and key[len(prefix)].isdecimal():
            *path, last = key.removeprefix(prefix).split(".")
            branch = tree
            for step in path:
                branch = branch.setdefault(step, {})
            branch[last] = value
    return _with_lists(tree) or []


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if all(str(key).isdecimal() for key in tree):
        return [_with_lists(tree[key]) for key in sorted(tree, key=int)]
    return {key: _with_lists(value) for key, value in tree.items()}
