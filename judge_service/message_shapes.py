"""Translates each SDK's chat messages to one shape: a `role`, `content` as text or parts, and `tool_calls`.

The shapes of OpenAI and Anthropic are that shape already. Whatever is not known here is left as it is, so
that `Message` can report it.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

CALL_TYPES = ("tool_use", "server_tool_use", "mcp_tool_use", "function_call", "tool_call")
TOOL_ROLES = ("tool", "function")
UNNAMED = "unnamed"

# From here on, keys and types are written as `_squeezed` gives them.
_ROLE_OF_TYPE = {
    **dict.fromkeys(("ai", "aimessage", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("human", "humanmessage"), "user"),
    **dict.fromkeys(("system", "systemmessage"), "system"),
    **dict.fromkeys(("tool", "toolmessage"), "tool"),
}
_ROLE_OF_KIND = {"request": "user", "response": "assistant"}  # Pydantic AI
_CALL = re.compile(r"(?:invalid|server|builtin)?(?:tool|function)(?:call|use|invocation|request)(?:block|s)?")
_RESULT = re.compile(r"(?:builtin)?(?:tool|function)(?:call)?(?:result|response|return|error)(?:block)?")
_TEXT_TYPES = ("text", "textblock", "userprompt", "systemprompt", "retryprompt")
_THINKING_TYPES = ("thinking", "reasoning", "reasoningblock")
_MARKS = ("stepstart", "cachepoint", "cachepointblock")  # These parts say nothing.
_ID_KEYS = ("callid", "toolcallid", "tooluseid", "id")
_ARGUMENT_KEYS = ("arguments", "input", "args", "parameters", "toolkwargs")
_PLAIN_KEYS = frozenset({"role", "content", "name", "tool_call_id", "reasoning_content"})


class ToolCall(NamedTuple):
    """`arguments` is parsed JSON, or the text as it was written if that is not JSON."""

    name: str
    arguments: Any
    id: str | None = None


def read_call(given: Mapping[str, Any]) -> ToolCall:
    """A call in any SDK's form. One in a form that is not known is `UNNAMED`, and is its own arguments."""
    outer = _by_squeezed_key(given)
    function = outer.get("function") or outer.get("custom")
    fields = _by_squeezed_key(function) if isinstance(function, Mapping) else outer
    name = function if isinstance(function, str) else _first(fields, "toolname", "name")
    if not name:
        return ToolCall(UNNAMED, given)
    arguments: Any = next((fields[key] for key in _ARGUMENT_KEYS if key in fields), {})
    if isinstance(arguments, str):
        arguments = _parsed(arguments if arguments.strip() else "{}")
    id_ = _first(outer, *_ID_KEYS)
    return ToolCall(str(name), arguments, str(id_) if id_ else None)


def repeat_test(earlier: list[ToolCall]) -> Callable[[ToolCall], bool]:
    """A test of whether a call is one of `earlier`, since LangChain saves a call in up to three places.

    Two calls of a tool are told apart by their ids, or by their arguments where an id is missing.
    """
    ids = {(call.name, call.id) for call in earlier}
    texts = {(call.name, repr(call.arguments)) for call in earlier}
    texts_without_id = {(call.name, repr(call.arguments)) for call in earlier if not call.id}

    def is_repeat(call: ToolCall) -> bool:
        text = call.name, repr(call.arguments)
        return (call.name, call.id) in ids or text in texts_without_id if call.id else text in texts

    return is_repeat


def standard_message(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """The message in the one shape. An object that is no message comes back as it is."""
    if given.keys() <= _PLAIN_KEYS and isinstance(given.get("content"), str):
        return given
    message = _unwrapped(given)
    fields = _by_squeezed_key(message)
    role = message.get("role") or _implied_role(fields)
    if not isinstance(role, str):
        return given
    if _squeezed(role) == "toolresult":
        role = "tool"
        error = message.get("error") or fields.get("iserror")
        message |= {"name": fields.get("toolname"), "tool_call_id": fields.get("toolcallid"), "error": error}
    # gpt-oss makes a call by addressing a message to the tool.
    if str(tool := message.get("recipient")).startswith("functions."):
        call = {"name": str(tool).removeprefix("functions."), "arguments": _text_of(message.get("content"))}
        return {"role": role, "content": None, "tool_calls": [call]}
    content = _content(fields, role)
    if isinstance(content, Mapping) and (parts := _standard_parts([content], role)) != [content]:
        content = parts
    if isinstance(content, list):
        message["content"] = _standard_parts(content, role)
        message.pop("parts", None)
    if calls := _listed_calls(message):
        message = {key: value for key, value in message.items() if not _CALL.fullmatch(_squeezed(key))}
        message |= {"content": message.get("content"), "tool_calls": calls}
    return message | {"role": role}


def _unwrapped(given: Mapping[str, Any]) -> dict[str, Any]:
    """LangChain saves a message inside an envelope that names its class."""
    kind, fields = given.get("type"), given.get("data")
    if isinstance(inner := given.get("kwargs"), Mapping):
        path = given.get("id") if "lc" in given else None
        kind, fields = inner.get("type") or (isinstance(path, list) and path and path[-1]), inner
    if kind and isinstance(fields, Mapping) and "content" in fields and "content" not in given:
        return {**fields, "type": kind}
    return dict(given)


def _content(fields: Mapping[str, Any], role: str) -> Any:
    """Some SDKs have another name for the parts. Vercel's has both, and the calls are only in `parts`."""
    content = fields.get("content")
    for key in ("parts", "blocks", "items"):
        if _is_list_of_objects(parts := fields.get(key)) and (
            not content or any(part.get("type") in CALL_TYPES for part in _standard_parts(fields[key], role))
        ):
            return parts
    return content


def _implied_role(fields: Mapping[str, Any]) -> str | None:
    if "content" not in fields:
        return _ROLE_OF_KIND.get(str(fields.get("kind"))) if "parts" in fields else None
    has_calls = any(_call_lists(fields))
    return _ROLE_OF_TYPE.get(_squeezed(str(fields.get("type"))), "assistant" if has_calls else None)


def _call_lists(fields: Mapping[str, Any]) -> Iterator[list[Any]]:
    """Each list of calls that stands beside a message's content."""
    extra = _parsed(_by_squeezed_key(fields).get("additionalkwargs"))
    for key, value in (*fields.items(), *(extra.items() if isinstance(extra, Mapping) else ())):
        if _CALL.fullmatch(_squeezed(key)) and (calls := _parsed(value)):
            yield calls if isinstance(calls, list) else [calls]


def _listed_calls(message: Mapping[str, Any]) -> list[Any]:
    calls: list[dict[str, Any]] = []
    # The message's own `tool_calls` come first, since the other lists may only repeat them.
    for listed in _call_lists({"tool_calls": None, **message}):
        is_repeat = repeat_test(list(map(read_call, calls)))
        objects = (dict(item) if isinstance(item, Mapping) else {"call": item} for item in listed)
        calls += [call for call in objects if not (calls and is_repeat(read_call(call)))]
    return calls


def _standard_parts(content: list[Any], role: str) -> list[Any]:
    """A tool's own data can look like any part, so in a tool's message only a result is translated."""
    parts: list[Any] = []
    for part in content:
        translated = _translated(part) if isinstance(part, Mapping) else None
        is_data = role in TOOL_ROLES and [item["type"] for item in translated or ()] != ["tool_result"]
        parts += [part] if translated is None or is_data else translated
    return parts


def _translated(part: Mapping[str, Any]) -> list[dict[str, Any]] | None:
    """The parts that stand for this one, or None where it stays as it is."""
    fields = _by_squeezed_key(part)
    written = str(_first(fields, "type", "partkind", "blocktype", "contenttype") or "")
    kind = _squeezed(written)
    if part.get("type") in (*CALL_TYPES, "tool_result") and not fields.keys() & {"tooluse", "toolresult"}:
        return None
    # Bedrock, Gemini and Haystack name a part by the key that holds it.
    for key, inner in fields.items():
        if isinstance(inner, Mapping) and _CALL.fullmatch(key):
            return _call_with_result(inner)
        if isinstance(inner, Mapping) and _RESULT.fullmatch(key):
            return [_result(inner)]
    if _CALL.fullmatch(kind) or kind in ("dynamictool", "mcpcall"):
        return _call_with_result(part)
    if _RESULT.fullmatch(kind):
        return [_result(part)]
    if written.startswith("tool-") and "state" in fields:  # Vercel puts the tool's name in the type.
        return _call_with_result({**part, "toolName": written.removeprefix("tool-")})
    if not kind and {"id", "name", "arguments"} <= fields.keys():  # AutoGen gives its calls no type.
        return _call_with_result(part)
    if kind in _MARKS or (len(fields) == 1 and next(iter(fields)) in _MARKS):
        return []
    return _text_or_thinking(kind, fields)


def _text_or_thinking(kind: str, fields: dict[str, Any]) -> list[dict[str, Any]] | None:
    match fields:
        case {"reasoningcontent": {"reasoningText": {"text": str(text)}}}:
            return [{"type": "thinking", "thinking": text}]
        case {"reasoningcontent": {"redactedContent": _}}:
            return [{"type": "redacted_thinking"}]
        case {"content": str(text)} if kind in _TEXT_TYPES and "text" not in fields:
            return [{"type": "text", "text": text}]
        case {"content": str(text)} | {"text": str(text)} if kind in _THINKING_TYPES:
            return [{"type": "thinking", "thinking": text}]
    return None


def _call_with_result(given: Mapping[str, Any]) -> list[dict[str, Any]] | None:
    """Some SDKs keep a call's result in the same part."""
    call, fields = read_call(given), _by_squeezed_key(given)
    if call.name == UNNAMED:
        return None
    parts = [{"type": "tool_use", "id": call.id or "", "name": call.name, "input": call.arguments}]
    return [*parts, _result(given)] if fields.keys() & {"result", "output", "errortext"} else parts


def _result(given: Mapping[str, Any]) -> dict[str, Any]:
    fields = _by_squeezed_key(given)
    keys = ("content", "result", "output", "response", "errortext", "error")
    value: Any = next((fields[key] for key in keys if key in fields), None)
    outcomes = [fields.get(key) for key in ("type", "status", "state")]
    if isinstance(value, Mapping) and value.keys() == {"type", "value"}:  # Vercel says what kind it is.
        outcomes.append(value["type"])
        value = value["value"]
    if "content" in fields and _is_list_of_objects(value):
        content: Any = [item if item.get("type") else _as_text(item.get("text", item)) for item in value]
    else:
        content = _as_text(value)
    result = {"type": "tool_result", "tool_use_id": _first(fields, *_ID_KEYS) or "", "content": content}
    failed = fields.get("iserror") or any("error" in str(outcome) for outcome in outcomes)
    return result | {"is_error": True} if failed else result


def _text_of(content: Any) -> Any:
    return "".join(str(part.get("text", "")) for part in content) if _is_list_of_objects(content) else content


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _parsed(value: Any) -> Any:
    """Tables, and OpenAI's arguments, hold an object as JSON text."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value.strip())
    return value


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, Mapping) for item in value)


def _first(fields: Mapping[str, Any], *keys: str) -> Any:
    return next((fields[key] for key in keys if fields.get(key)), None)


def _by_squeezed_key(given: Mapping[str, Any]) -> dict[str, Any]:
    """Nulls are left out, since Parquet and Python's SDKs fill every unused key with one."""
    return {_squeezed(key): value for key, value in given.items() if value is not None}


@lru_cache(maxsize=1024)
def _squeezed(name: object) -> str:
    """SDKs write one name as `tool_call`, `toolCall` and `tool-call`."""
    return str(name).replace("_", "").replace("-", "").lower()
