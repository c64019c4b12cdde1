"""What a span recorded as its input or output, as plain turns."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from judge_service.conversation import Message, ToolCall, is_content, is_message
from judge_service.readers.file_rows import Record
from judge_service.readers.layouts.chat_replies import as_message, is_saved_reply, read_replies, role_of
from judge_service.readers.traces.span import REDACTED, first, parsed

_QUESTION_KEYS = (
    "messages",
    "question",
    "query",
    "input",
    "inputs",
    "prompt",
    "user_input",
    "message",
    "kwargs",
    "args",
)
_SPEAKERS = ("system", "user", "human", "assistant", "ai")
# A function that streams its reply returns an object, which is recorded by its name alone.
_PYTHON_OBJECT = re.compile(r"<(?:(?:async[_ ])?generator\b.*|.* object at 0x[0-9a-f]+|\w*Stream\w*)>")


class Turn(NamedTuple):
    """One message, or one tool's result. `given` is the message itself, which keeps any images."""

    role: str
    text: str
    calls: tuple[ToolCall, ...] = ()
    call_id: str | None = None
    given: Message | None = None
    finish_reason: str | None = None

    @property
    def is_hidden(self) -> bool:
        return self.text.startswith(REDACTED) and set(self.text.split()) == {REDACTED}


class TurnReader:
    """Reads the messages of one trace. Most come many times over, so each is parsed only once."""

    def __init__(self) -> None:
        self._known: dict[str, list[Turn]] = {}

    def asked(self, recorded: Any) -> list[Turn]:
        return [turn for turn in self._turns(recorded, "user", _QUESTION_KEYS) if not turn.is_hidden]

    def replied(self, recorded: Any) -> list[Turn]:
        """The turns in text, in messages or in an API's response. Any other structure gives none."""
        return self._turns(recorded, "assistant", ())

    def model_replied(self, recorded: Any) -> list[Turn]:
        """The first choice of a call to a model. JSON that holds no message is what the model wrote."""
        match value := parsed(recorded):
            case {"generations": [[dict(choice), *_], *_]}:  # This is LangChain's record of a call.
                return self.model_replied(first(choice, "message", "text"))
            case {"completion": text, **rest} if "stop_reason" in rest or rest.keys() <= {"reasoning"}:
                return self.model_replied(text)
        items = value if isinstance(value, list) else [value]
        if turns := self.replied(value):
            return self.replied(items[0]) if len(turns) > 1 and self._are_choices(items) else turns
        if not value or isinstance(value, str) or any(map(_is_a_message, items)):
            return []
        return [Turn("assistant", as_text(recorded))]

    def _are_choices(self, items: list[Any]) -> bool:
        """Whether messages are alternatives. The Responses API splits one reply into several items."""
        return all(
            _is_a_message(item)
            and item.get("type") != "message"
            and [(turn.role, bool(turn.text)) for turn in self._message(item)] == [("assistant", True)]
            for item in items
        )

    def _turns(self, recorded: Any, role: str, keys: tuple[str, ...]) -> list[Turn]:
        """Look for messages or text, in an object under `keys`. Any other structure gives no turns."""
        value = parsed(recorded)
        if isinstance(value, str | int | float):
            is_text = str(value).strip() and not _PYTHON_OBJECT.fullmatch(str(value))
            return [Turn(role, str(value))] if is_text else []
        if isinstance(value, dict) and role == "assistant" and _is_response(value):
            reply = read_replies(value)[0]
            output = reply.get("output")
            turns = [Turn(role, output)] if isinstance(output, str) else self._turns(output, role, keys)
            return [turn._replace(finish_reason=reply.get("finish_reason")) for turn in turns]
        if _is_a_message(value):
            return self._message(value)
        if isinstance(value, dict):
            found = (self._turns(value[key], role, keys) for key in keys if key in value)
            return next(filter(None, found), [])
        if isinstance(value, list) and role == "user":
            value = [_from_pair(value)] if _is_a_message(_from_pair(value)) else list(map(_from_pair, value))
        if isinstance(value, list) and (messages := list(filter(_is_a_message, value))):
            is_one_message = len(messages) < len(value) and is_content(value)
            if not is_one_message:
                return [turn for message in messages for turn in self._message(message)]
        if is_content(value):
            return self._message({"role": role, "content": value})
        # A reply that is a list of one text is JSON, and must keep its brackets.
        is_wrapped = (
            isinstance(value, list) and len(value) == 1 and (keys or isinstance(value[0], dict | list))
        )
        return self._turns(value[0], role, keys) if is_wrapped else []

    def _message(self, given: Record) -> list[Turn]:
        if (key := repr(given)) not in self._known:
            self._known[key] = _as_turns(given)
        return self._known[key]


def as_text(recorded: Any) -> str:
    """A structure as JSON text, which keeps its own spacing if it was recorded as text."""
    if not isinstance(recorded, str):
        return json.dumps(recorded, ensure_ascii=False, default=str)
    with suppress(ValueError):
        return str(json.loads(recorded)) if recorded.startswith('"') else recorded
    return recorded


def result_text(recorded: Any) -> str | None:
    """A tool's result. LangChain records it inside the message that carries it to the model."""
    value = parsed(recorded)
    for holder in (value, first(value, "kwargs", "data")):
        if isinstance(holder, dict) and {"tool_call_id", "content"} <= holder.keys():
            value = holder["content"]
    return value if isinstance(value, str | None) else as_text(value)


def arguments_of(recorded: Any) -> Any:
    """A tool's arguments. A decorator records them as Python passed them."""
    match parsed(recorded):
        case {"args": [dict(only)], "kwargs": dict(named), **rest} if not (named or rest):
            return only
        case {"kwargs": dict(named), **rest} if rest.keys() <= {"args"}:
            return named | {key: value for key, value in rest.items() if value}
        case value:
            return value or {}


def _from_pair(value: Any) -> Any:
    """LangChain also takes a message as a role and a content."""
    is_pair = isinstance(value, list) and len(value) == 2 and value[0] in _SPEAKERS
    return {"role": value[0], "content": value[1]} if is_pair else value


def _is_a_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return ("role" in value and ("content" in value or "parts" in value)) or is_message(value)


def _is_response(value: Record) -> bool:
    return "role" not in value and (
        is_saved_reply(value) or (isinstance(value.get("output"), list) and "usage" in value)
    )


def _as_turns(given: Record) -> list[Turn]:
    role, content = role_of(given), given.get("content")
    # Langfuse lists the definitions of the tools among the messages.
    is_definition = (
        role == "tool" and isinstance(content, dict) and content.keys() & {"function", "input_schema"}
    )
    if is_definition or given.get("type") == "reasoning":
        return []
    if isinstance(parts := given.get("parts"), list):
        given = given | {"parts": list(map(_from_genai_part, parts))}
    message = Message.model_validate(as_message(given))
    turns = [Turn("tool", text, call_id=id_) for id_, text in message.results]
    if role in ("tool", "function"):
        return turns or [Turn("tool", message.text, call_id=message.tool_call_id)]
    if not (message.text.strip() or message.calls or message.images):
        return turns
    role = "system" if role == "developer" else role
    own = Turn(role, message.text, tuple(message.calls), None, message, given.get("finish_reason"))
    return [own, *turns] if role == "assistant" else [*turns, own]


def _from_genai_part(part: Any) -> Any:
    """The GenAI convention has its own parts for images, and for the tools that a provider runs itself."""
    match part:
        case {"type": "server_tool_call", "server_tool_call": dict(details), **rest}:
            arguments = {key: value for key, value in details.items() if key != "type"}
            return rest | {"type": "tool_call", "arguments": arguments}
        case {"type": "server_tool_call_response", "server_tool_call_response": details, **rest}:
            return rest | {"type": "tool_call_response", "response": details}
        case {"type": "refusal", "content": str(text)}:
            return {"type": "text", "text": text}
    if not (isinstance(part, dict) and part.get("modality") == "image"):
        return part
    url = part.get("uri") or f"data:{part.get('mime_type')};base64,{part.get('content')}"
    return {"type": "image_url", "image_url": {"url": url}}
