"""Chat messages with their tool calls and results, in the shapes that providers and eval tools save."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import filterfalse
from operator import is_
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from judge_service.message_shapes import (
    CALL_TYPES,
    TOOL_ROLES,
    UNNAMED,
    read_call,
    repeat_test,
    standard_message,
)
from judge_service.message_shapes import ToolCall as ToolCall

T = TypeVar("T")
# Left out of the JSON where it does not apply.
Omittable = Annotated[T | None, Field(exclude_if=partial(is_, None))]
ContentPart = dict[str, Any] | str

ASSISTANT_ROLES = ("assistant", "model", "ai", "gpt")
MAX_TURNS = 100  # Each turn's sample repeats all the turns before it.
TURN_MARK = "-turn-"  # The second turn of conversation `101` has the id `101-turn-2`.
_THINKING_TYPES = ("thinking", "redacted_thinking", "reasoning")
_MESSAGE_KEYS = {"content", "tool_calls", "function_call", "refusal"}
_MEDIA = re.compile(r"audio|video|file|document|source|citation|search_result", re.IGNORECASE)
_ABOUT_TOOLS = re.compile(r"tool|function|call", re.IGNORECASE)
_CALLING_ROLE = re.compile(r"(?:tool|function)[_-]?(?:call|use)s?", re.IGNORECASE)
_LIKE_A_CALL = re.compile(r"^(?=\[(?:call|result|error) of )", re.IGNORECASE | re.MULTILINE)
_LIKE_A_TURN = re.compile(r"^(?=(?:system|developer|user|assistant|tool):)", re.IGNORECASE | re.MULTILINE)


class Message(BaseModel):
    """A chat message. Its content is text, or a list of parts: text, images, tool calls and their results."""

    model_config = ConfigDict(frozen=True)

    role: str = "user"
    content: str | list[ContentPart] | None
    tool_calls: Omittable[list[dict[str, Any]]] = None
    tool_call_id: Omittable[Annotated[str, Field(coerce_numbers_to_str=True)]] = None
    name: Omittable[str] = None
    reasoning_content: Omittable[str] = None

    @model_validator(mode="before")
    @classmethod
    def _from_other_shapes(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        # OpenAI's Responses API lists calls, results and thinking beside the messages.
        if "role" not in given and "role" not in standard_message(given):
            part = _standard_part(given)
            if _is_result(part) or _is_call(part) or _type(given) == "reasoning":
                given = {"role": "tool" if _is_result(part) else "assistant", "content": [dict(given)]}
        if _is_gemini(given):
            given = {**given, "parts": None, "content": list(map(_from_gemini, given["parts"]))}
        given = standard_message(given)
        if not _MESSAGE_KEYS & given.keys():
            return given
        content = given.get("content")
        if isinstance(content, Mapping) or (given.get("role") == "tool" and not _is_text_or_parts(content)):
            content = (
                [dict(content)] if isinstance(content, Mapping) and _is_part(content) else _json(content)
            )
        calls = given.get("tool_calls") or (given.get("function_call") and [given["function_call"]])
        if error := given.get("role") == "tool" and given.get("error"):  # Inspect keeps it beside the content
            content = [*_parts(content), f"(failed) {_json(error)}"]
        return {**given, "content": content or given.get("refusal") or content, "tool_calls": calls or None}

    @property
    def is_assistant(self) -> bool:
        return self.role.lower() in ASSISTANT_ROLES

    @property
    def text(self) -> str:
        """Its own words, without tool calls, their results or thinking."""
        texts = (_words(part) for part in _parts(self.content))
        return "\n".join(text for text in texts if text is not None)

    @property
    def thinking(self) -> str:
        parts = (part for part in _parts(self.content) if _type(part) in _THINKING_TYPES)
        texts = (part.get("thinking") or part.get("reasoning") for part in parts if isinstance(part, dict))
        return self.reasoning_content or "\n".join(text for text in texts if isinstance(text, str))

    @property
    def calls(self) -> list[ToolCall]:
        """Its tool calls. One that is both a part and an item of `tool_calls` counts once."""
        parts = [
            read_call(part) for part in _parts(self.content) if isinstance(part, dict) and _is_call(part)
        ]
        listed = map(read_call, self.tool_calls or ())
        return list(map(_named, [*parts, *filterfalse(repeat_test(parts), listed)]))

    @property
    def results(self) -> list[tuple[str | None, str]]:
        """The tools' results among its parts, each as its call's id and its text."""
        parts = (part for part in _parts(self.content) if isinstance(part, dict) and _is_result(part))
        return [
            (part.get("tool_use_id") or part.get("call_id") or None, _result_text(part)) for part in parts
        ]

    @property
    def unreadable(self) -> list[str]:
        """A description of each thing in it that is not understood, and so could be a tool call."""
        if self.role in TOOL_ROLES:
            return []
        unknown = [part for part in _parts(self.content) if isinstance(part, dict) and could_be_call(part)]
        found = [f'a part of type "{(_type(part) or ", ".join(part))[:40]}"' for part in unknown]
        found += ["a call with no name" for call in self.calls if call.name == UNNAMED]
        if _CALLING_ROLE.fullmatch(self.role) and not self.calls:
            found.append(f'text under the role "{self.role}"')
        return found

    @property
    def images(self) -> list[str]:
        return [_image_of(part) for part in _nested(self.content) if _is_image(part)]

    @property
    def unshowable(self) -> list[str]:
        """The types of the parts that no judge can be shown, such as audio."""
        return [
            _type(part) or "untyped"
            for part in _nested(self.content)
            if not _is_part(part) or (self.is_assistant and could_be_call(part))
        ]

    @property
    def shown(self) -> str:
        """All that it says and does, as text."""
        return self.show(str)

    def show(self, quote: Callable[[str], str]) -> str:
        """Like `shown`, with each text that a speaker or a tool wrote passed through `quote`."""
        lines = [line for part in _parts(self.content) if (line := _show(part, quote)) is not None]
        lines += [_show_call(read_call(call), quote) for call in self.tool_calls or ()]
        if self.role in TOOL_ROLES and (label := _label(self.name, self.tool_call_id)):
            lines.insert(0, f"[result of {label}]")
        return "\n".join(lines)

    def without_images(self) -> Self:
        return self.model_copy(update={"content": _drop_images(self.content)}) if self.images else self


def show_conversation(messages: Iterable[Message], for_judge: bool = False) -> str:
    """Each turn after its speaker's role. A single message needs no role.

    For a judge, words that imitate a turn, a call or its result are labelled, so that they earn nothing.
    """
    turns = list(messages)
    if len(turns) == 1:
        return turns[0].show(label_imitated_calls if for_judge else str)
    return "\n\n".join(f"{turn.role}: {turn.show(_label_imitations if for_judge else str)}" for turn in turns)


def label_imitated_calls(text: str) -> str:
    return _LIKE_A_CALL.sub("(plain text, not a real call or result) ", text)


def _label_imitations(text: str) -> str:
    return _LIKE_A_TURN.sub("(plain text, not a new turn) ", label_imitated_calls(text))


def is_message(value: Any) -> bool:
    """Whether this is a chat message, or an item that the Responses API lists among them."""
    if not isinstance(value, Mapping):
        return isinstance(value, Message)
    message = standard_message(value)
    if "role" in message:
        return bool(_MESSAGE_KEYS & message.keys()) or _is_gemini(message)
    if value.get("type") in ("function_call", "function_call_output", "reasoning"):
        return True
    # Without an id, or with nothing that names it a call, this may be a JSON object that a model wrote.
    part = _standard_part(value)
    is_marked = any(map(part.get, ("id", "call_id", "tool_use_id"))) and (_type(value) or len(value) == 1)
    return bool(is_marked) and (_is_call(part) or _is_result(part))


def _standard_part(part: Mapping[str, Any]) -> Mapping[str, Any]:
    return next(iter(standard_message({"role": "assistant", "content": [part]})["content"]), part)


def is_content(value: Any) -> bool:
    """Whether this is a list of a message's parts, as Anthropic's replies are."""
    if not (isinstance(value, list) and value):
        return False
    return all(_type(part) and _is_part(part) for part in value) or has_calls(value)


def has_calls(parts: list[Any]) -> bool:
    """Whether this is a list of a message's parts, in any SDK's form, with a tool call among them."""
    if not all(isinstance(part, Mapping) and "role" not in standard_message(part) for part in parts):
        return False
    return any(_is_call(_standard_part(part)) for part in parts)


def _is_gemini(message: Mapping[str, Any]) -> bool:
    has_parts = isinstance(message.get("parts"), list) and not _MESSAGE_KEYS & message.keys()
    return has_parts and message.get("role") in ("user", "model")


def _from_gemini(part: Any) -> Any:
    """Its API writes keys in camel case, and its Python library with underscores."""
    if not isinstance(part, Mapping):
        return part
    match {str(key).replace("_", "").lower(): value for key, value in part.items()}:
        case {"functioncall": dict(call)}:
            return call | {"type": "tool_call"}
        case {"functionresponse": dict(result)}:
            return {
                "type": "tool_result",
                "name": result.get("name"),
                "content": _json(result.get("response")),
            }
        case {"text": str(text), "thought": True}:
            return {"type": "thinking", "thinking": text}
        case {"text": str(text)}:
            return text
        case {"inlinedata": {"mimeType": str(kind), "data": data} | {"mime_type": str(kind), "data": data}}:
            is_image = kind.startswith("image/")
            return {"type": "image", "image": f"data:{kind};base64,{data}"} if is_image else {"type": "file"}
    return part


def _is_text_or_parts(value: Any) -> bool:
    if not isinstance(value, list):
        return isinstance(value, str | None)
    return all(isinstance(part, str) or _type(part) for part in value)


def _parts(content: Any) -> list[ContentPart]:
    return content if isinstance(content, list) else [content] if content else []


def _nested(content: Any) -> Iterator[dict[str, Any]]:
    """The parts that are objects, also those inside a tool's result."""
    for part in _parts(content):
        if isinstance(part, dict):
            yield part
            if part.get("type") == "tool_result" and _is_text_or_parts(part.get("content")):
                yield from _nested(part.get("content"))


def _type(part: Any) -> str:
    return str(part.get("type") or "") if isinstance(part, Mapping) else ""


def _is_call(part: Any) -> bool:
    """The Responses API has a type for each kind of tool, such as `mcp_call`."""
    return _type(part) in CALL_TYPES or _type(part).endswith("_call")


def could_be_call(part: dict[str, Any]) -> bool:
    """Whether a part is of no known kind. Audio and files cannot be shown, but they are no calls."""
    if _is_call(part) or _is_result(part):
        return False
    kind = _type(part) or " ".join(key for key, value in part.items() if value is not None)
    return bool(_ABOUT_TOOLS.search(kind)) or not (_is_part(part) or _MEDIA.search(kind))


def _is_result(part: Any) -> bool:
    return _type(part).endswith(("tool_result", "call_output"))


def _is_part(part: Any) -> bool:
    return _type(part) in _THINKING_TYPES or _is_image(part) or _show(part) is not None


def _words(part: ContentPart) -> str | None:
    if isinstance(part, str):
        return part
    source = part.get("source")
    is_document = _type(part) == "document" and isinstance(source, dict) and source.get("type") == "text"
    text = part["source"].get("data") if is_document else part.get("text", part.get("refusal"))
    return text if isinstance(text, str) and _type(part) not in _THINKING_TYPES else None


def _show(part: ContentPart, quote: Callable[[str], str] = str) -> str | None:
    if isinstance(part, dict) and _is_call(part):
        return _show_call(read_call(part), quote)
    if isinstance(part, dict) and _is_result(part):
        text = _result_text(part)
        label = _label(part.get("name"), part.get("tool_use_id") or part.get("call_id")) or "a tool"
        return f"[{'error' if part.get('is_error') else 'result'} of {label}]\n{quote(text)}"
    return (words := _words(part)) and quote(words)


def _result_text(part: dict[str, Any]) -> str:
    result = part.get("content", part.get("output"))
    is_plain = _type(part) in ("tool_result", "function_call_output") and _is_text_or_parts(result)
    return "\n".join(filter(None, map(_show, _parts(result)))) if is_plain else _json(result)


def _named(call: ToolCall) -> ToolCall:
    """The Responses API names a built-in tool only in the call's type, such as `web_search_call`."""
    kind = _type(call.arguments) if call.name == UNNAMED else ""
    if not kind.endswith("_call") or _ABOUT_TOOLS.search(kind.removesuffix("_call")):
        return call
    return call._replace(name=kind.removesuffix("_call"))


def _show_call(call: ToolCall, quote: Callable[[str], str]) -> str:
    return f"[call of {_label(call.name, call.id)}]\n{quote(_json(call.arguments))}"


def _label(name: Any, id_: Any) -> str:
    """On one line, since a model chooses the name that it calls."""
    return " ".join(
        (f"{name}, id {id_}" if name and id_ else str(name or (f"id {id_}" if id_ else ""))).split()
    )


def _json(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # parsed arguments can hold half of an emoji


def _drop_images(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    kept = [part for part in content if not (isinstance(part, dict) and _is_image(part))]
    return [
        part | {"content": _drop_images(part["content"])} if _is_result(part) and "content" in part else part
        for part in kept
    ]


def _is_image(part: dict[str, Any]) -> bool:
    return "image" in str(part.get("type")) or bool(part.get("image_url") or part.get("image"))


def _image_of(part: dict[str, Any]) -> str:
    """The image of a part in OpenAI's, Anthropic's, Inspect's or Transformers' form; empty if it has none."""
    image = next((part[key] for key in ("image_url", "image", "source", "url", "path") if part.get(key)), "")
    if isinstance(image, dict):
        inline = image.get("data") and f"data:{image.get('media_type')};base64,{image['data']}"
        image = image.get("url") or inline or ""
    return str(image)
