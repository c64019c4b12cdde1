"""Chat messages and API responses, as an input and an output.

Tool calls, tool results and other content are kept. Thinking that is saved apart stays apart.
"""

from typing import Any

from judge_service.conversation import could_be_call, has_calls
from judge_service.message_shapes import CALL_TYPES, standard_message
from judge_service.readers.file_rows import Record
from judge_service.readers.layouts.layout import Draft, failed_generation
from judge_service.sample import API_MODEL

_ROLES = {"human": "user", "gpt": "assistant", "bot": "assistant", "model": "assistant", "ai": "assistant"}
# Ragas and LangChain give the role as `type`.
_ROLE_OF_TYPE = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}
_CONTENT = ("content", "text", "value", "prompt", "parts")
_KEPT = ("tool_calls", "function_call", "tool_call_id", "name", "error")
_THINKING = ("reasoning", "reasoning_content", "thinking")
_THINKING_PARTS = (*_THINKING, "redacted_thinking")
_TEXT_PARTS = ("text", "output_text", "refusal")
_TOOL_ITEMS = ("_call", "_call_output")
_CALL_KEYS = ("tool_calls", "function_call")
_SPEAKERS = {"system", "developer", "user", "assistant", "tool", "function"}
_CHAT_KEYS = {"messages", "tools", "parallel_tool_calls"}
_NO_REPLY = "no reply is saved"


def is_chat(value: Any) -> bool:
    """Whether a value is a list of chat messages."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and (
        "role" in standard_message(first) or "from" in first or _role_of_type(first) is not None
    )


def is_conversation(value: Any) -> bool:
    """Whether a value is surely chat messages with a reply, and not other JSON with a `role` or a `from`."""
    if not is_chat(value) or not all(isinstance(turn, dict) for turn in value):
        return False
    roles = set(map(role_of, value))
    has_content = any(key in turn for turn in value for key in (*_CONTENT, *_CALL_KEYS))
    return has_content and "assistant" in roles and roles <= _SPEAKERS


def unwrap_chat(value: Any) -> Any:
    """The messages in `{"messages": [...]}`, and any other value as it is."""
    is_wrapped = isinstance(value, dict) and value.keys() <= _CHAT_KEYS and is_chat(value.get("messages"))
    return value["messages"] if is_wrapped else value


def is_saved_reply(value: Any) -> bool:
    """Whether a value is surely a message, a conversation or an API's response, which no model wrote."""
    if isinstance(value := unwrap_chat(value), list):
        if value and all(map(is_conversation, value)):
            return True
        kinds = {str(part.get("type")) if isinstance(part, dict) else None for part in value}
        is_content = kinds <= {*_TEXT_PARTS, *_THINKING_PARTS, "tool_use"} and any(
            "text" in part for part in value
        )
        return is_content or is_conversation(value)
    if not isinstance(value, dict):
        return False
    listed = value.get("choices") or value.get("candidates")
    first = listed[0] if isinstance(listed, list) and isinstance(listed[0], dict) else value
    messages = (first, first.get("message"), first.get("content"))
    is_response = value.get("object") in ("response", "text_completion")
    return is_response or any(is_conversation([message]) for message in messages)


def role_of(message: Record) -> str:
    """A message's role, by OpenAI's names."""
    message = dict(standard_message(message))
    role = message.get("role") or message.get("from") or _role_of_type(message) or "user"
    name = str(role).strip().lower()
    return _ROLES.get(name, name)


def _role_of_type(message: Record) -> str | None:
    """OpenAI's Responses API gives tool use no role, and has a type for each kind of tool."""
    kind = str(message.get("type"))
    if kind.endswith(_TOOL_ITEMS):
        return "assistant" if kind.endswith("_call") else "tool"
    return _ROLE_OF_TYPE.get(kind)


def as_input(value: Any) -> Any:
    """Text stays text. Messages are kept up to the last that is not a reply."""
    if not isinstance(value, list) or not all(isinstance(message, dict) for message in value):
        return str(value) if isinstance(value, int | float) else value
    messages = list(map(as_message, value))
    while messages and messages[-1]["role"] == "assistant":
        messages.pop()
    return messages or None


def plain_input(messages: list[Record] | None) -> str | list[Record] | None:
    """One message of the user's as its text, and any other messages as they are."""
    match messages:
        case [{"role": "user", "content": str(text)}]:
            return text
    return messages or None


def read_conversation(turns: list[Record], any_ending: bool = False) -> Draft:
    """The assistant's last turn as the output, and all that precedes it as the input.

    A chat that goes on after that turn lacks its last reply. An agent's transcript may end with any turn,
    and so may any conversation with `any_ending`; the later turns are then part of the output.
    """
    messages = list(map(as_message, turns))
    last = max((at for at, message in enumerate(messages) if message["role"] == "assistant"), default=-1)
    draft = {"input": messages[:last] or None}
    if last == len(messages) - 1:
        return draft | _from_object(turns[last] | {"role": "assistant"})[0]
    if last >= 0 and (any_ending or any(map(_uses_tools, messages))):
        return draft | {"output": messages[last:]}
    return {"input": messages} | failed_generation("the conversation does not end with a reply")


def read_replies(value: Any) -> list[Draft]:
    """One draft for each reply in text, a message, a conversation, an API's response or a list of these."""
    if isinstance(value, str):
        return [{"output": value}]
    if value is None or value == []:
        return [failed_generation(_NO_REPLY)]
    if is_conversation(turns := unwrap_chat(value)):
        value = turns
    if isinstance(value, dict):
        # An object that the model wrote may have a `model` too.
        model = value.get("model") or value.get("modelVersion")
        named = {API_MODEL: model} if isinstance(model, str) and is_saved_reply(value) else {}
        return [draft | named for draft in _from_object(value)]
    if not isinstance(value, list):
        return [{"output": str(value)}]
    if _are_items(value):
        return [_from_items(value)]
    if is_chat(value):
        messages = list(map(as_message, value))
        roles = {message["role"] for message in messages}
        if not roles <= {"assistant", "tool", "function"}:
            return [read_conversation(value)]
        if roles != {"assistant"}:  # One reply, in which the model used tools.
            return [{"output": messages}]
    elif has_calls(value) or (
        isinstance(value[0], dict) and value[0].get("type") in (*_TEXT_PARTS, *_THINKING_PARTS)
    ):
        return [_from_message({"content": value})]
    return [draft for item in value for draft in read_replies(item)]


def _from_object(reply: Record) -> list[Draft]:
    if reply.get("error"):
        return [failed_generation(reply["error"])]
    if "choices" in reply:
        return read_replies(reply["choices"])
    if "candidates" in reply or "promptFeedback" in reply:  # This is Gemini's response.
        return read_replies(list(map(_candidate, reply.get("candidates") or [])))
    if isinstance(items := reply.get("output"), list):  # This is from OpenAI's Responses API.
        if reply.get("status") in ("failed", "cancelled", "queued", "in_progress"):
            return [failed_generation(f"its status is {reply['status']}")]
        cut = (reply.get("incomplete_details") or {}).get("reason")
        return [_from_items(items) | {"finish_reason": cut or "stop"}]
    message = reply["message"] if isinstance(reply.get("message"), dict) else reply
    if message is reply and not _is_message(reply):
        return [{"output": reply}]  # The model's reply is this JSON object.
    finish = reply.get("finish_reason") or reply.get("stop_reason")
    return [_from_message(message) | {"finish_reason": finish if isinstance(finish, str) else None}]


def _from_items(items: list[Record]) -> Draft:
    """The `output` of a Responses object. What is said before a tool is used is not the final reply."""
    turns: list[Record] = []
    for item in items:
        kind = str(item.get("type"))
        is_new = not turns or (kind == "message" and (turns[-1]["tool_calls"] or turns[-1]["is_aside"]))
        if is_new:
            turns.append(
                {"role": "assistant", "content": [], "tool_calls": [], "is_aside": False, "after": []}
            )
        turn = turns[-1]
        if kind == "message":
            content = item["content"]
            turn["content"] += [{"type": "text", "text": content}] if isinstance(content, str) else content
            turn["is_aside"] = item.get("phase") == "commentary"
        elif kind.endswith("_call"):
            turn["tool_calls"].append(item)
            if kind == "mcp_call" and (result := item.get("output") or item.get("error")):
                turn["after"].append({"role": "tool", "content": result, "tool_call_id": item.get("id")})
    thoughts = (item for item in items if item.get("type") == "reasoning")
    parts = (part for item in thoughts for part in item.get("content") or item.get("summary") or ())
    reasoning = {"reasoning": "\n".join(part["text"] for part in parts) or None}
    if len(turns) > 1 or (turns and turns[0]["after"]):
        return {
            "output": [message for turn in turns for message in (as_message(turn), *turn["after"])]
        } | reasoning
    return _from_message(turns[0] if turns else {"content": []}) | reasoning


def _are_items(value: list[Any]) -> bool:
    """Whether a list is the `output` of a Responses object, and no list of attempts or of parts."""
    kinds = [str(item.get("type")) if isinstance(item, dict) else "" for item in value]
    is_item = (kind in ("message", "reasoning", "mcp_list_tools") or kind.endswith("_call") for kind in kinds)
    replies = (item.get("role", "assistant") == "assistant" for item in value)
    return all(is_item) and all(replies) and "message" in kinds and set(kinds) != {"message"}


def _is_message(value: Record) -> bool:
    return (
        not value.keys().isdisjoint((*_CONTENT, "tool_calls", "function_call", "refusal"))
        or role_of(value) == "assistant"
        or value.keys() <= {*_THINKING, "message", "error", "finish_reason", "stop_reason", "index"}
    )


def _candidate(candidate: Record) -> Record:
    return {
        "message": candidate.get("content") or {"role": "model"},
        "finish_reason": candidate.get("finishReason") or candidate.get("finish_reason"),
    }


def _from_message(given: Record) -> Draft:
    """The output is text where the message holds nothing else, and otherwise the message itself."""
    message = as_message(given | {"role": "assistant"})
    content, thinking = message["content"], [given.get(key) for key in _THINKING]
    if isinstance(given.get("content"), dict):
        thinking.append(given["content"].get("thought"))
    if isinstance(content, list):
        parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in content]
        thinking += [part.get(key) for part in parts if not part.get("redacted") for key in _THINKING]
        thinking += [part.get("text") for part in parts if part.get("thought")]
        content = [
            part for part in parts if part.get("type") not in _THINKING_PARTS and not part.get("thought")
        ]
        if all(map(_is_text, content)):
            content = _joined(content)
    reasoning = "\n".join(dict.fromkeys(text for text in thinking if text and isinstance(text, str))) or None
    if isinstance(content, list | dict) or _uses_tools(message):
        return {"output": message | {"content": content}, "reasoning": reasoning}
    if content is None and not (reasoning or given.get("refusal") or "role" in given):
        return failed_generation(_NO_REPLY)
    return {"output": content or given.get("refusal") or "", "reasoning": reasoning}


def _joined(parts: list[Record]) -> str:
    """Gemini's parts have no type. They, and Anthropic's around a citation, may end within a sentence."""
    run_on = any("type" not in part or part.get("citations") for part in parts)
    texts = (text for part in parts if (text := part.get("text") or part.get("refusal")))
    return ("" if run_on else "\n").join(texts)


def _uses_tools(message: Record) -> bool:
    parts = message["content"] if isinstance(message["content"], list) else []
    kinds = (part.get("type") for part in parts if isinstance(part, dict))
    return "tool_calls" in message or "function_call" in message or any(kind in CALL_TYPES for kind in kinds)


def _is_text(part: Record) -> bool:
    if "type" in part:
        return part["type"] in _TEXT_PARTS or (isinstance(part.get("text"), str) and not could_be_call(part))
    return "text" in part or part.keys() <= {"thoughtSignature", "thought_signature"}


def as_message(given: Record) -> Record:
    """Any tool's message, with `role` and `content` by those names. `Message` reads its tool use."""
    given = dict(standard_message(given))
    role = role_of(given)
    if str(given.get("type")).endswith(_TOOL_ITEMS):
        return {"role": role, "content": [given]}
    content = next((given[key] for key in _CONTENT if key in given), None)
    if content is None and "role" not in given and not _is_message(given):
        raise ValueError(f"no text is among {', '.join(given)}; give each message a role and a content")
    if isinstance(content, dict) and "answer" in content and content.keys() <= {"answer", "thought"}:
        content = content["answer"]  # Arena-Hard wraps the text.
    elif isinstance(content, list):
        content = list(map(_as_part, content))
    message = standard_message(given | {"role": role, "content": content})
    return {"role": role, "content": message["content"]} | {
        key: message[key] for key in _KEPT if message.get(key)
    }


def _as_part(part: Any) -> Any:
    """Parquet fills a part's unused keys with nulls, which go."""
    return (
        {key: value for key, value in part.items() if value is not None} if isinstance(part, dict) else part
    )
