"""Finding the calls that a check asks for, and giving each required call a call of its own."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from pydantic import Field, JsonValue

from judge_service.errors import GradingError
from judge_service.graders.rule.check import Finding, Outcome, quoted
from judge_service.graders.rule.json_checks import comparable
from judge_service.message_shapes import ToolCall, read_call
from judge_service.sample import Sample
from judge_service.spec import Part, Text

_WRITTEN_CALL = re.compile(r"(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function_?call>)\s*+")
# Other templates write the tool's name after their mark, and then its arguments as JSON or in tags.
_NAMED_CALL = re.compile(
    r"(?:<tool_call>|\[TOOL_CALLS\]|<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?|<\|tool_call_begin\|>"
    r"|(?:commentary|assistant) to=)\s*+(?:functions\.)?(\w[\w.-]*+)(?=([^{]{0,1000}+))"
)
_MAX_KEYED_CALL = 50_000  # Only so many characters are read, in case the call is never closed.
_KEYED_ARGUMENT = re.compile(r"<arg_key>([^<]*)</arg_key>\s*<arg_value>([^<]*)")
_TAGGED_CALL = re.compile(r"<function=([^<>\s]+)>((?:(?!</?function[=>]).)*+)", re.DOTALL)
_TAGGED_ARGUMENT = re.compile(r"<parameter=([^<>\s]+)>([^<]*)")


class ToolUse(Part):
    """A tool, and arguments that its call has."""

    name: Text = Field(description="The tool's name.")
    arguments: dict[str, JsonValue] = Field(default_factory=dict, description="The call may have others too.")

    def fits(self, call: ToolCall) -> bool:
        if call.name != self.name:
            return False
        given = call.arguments if isinstance(call.arguments, dict) else {}
        shared = {key: given[key] for key in self.arguments if key in given}
        return comparable(shared) == comparable(self.arguments)


def calls_of(sample: Sample) -> list[ToolCall]:
    """Every call in the conversation.

    Raises:
        GradingError: If a message has a part that cannot be read, since that part could be a call.
    """
    for number, message in enumerate(sample.conversation, 1):
        if parts := message.unreadable:
            problem = f"message {number} holds {parts[0]}, which cannot be read and could be a tool call"
            raise GradingError("bad_sample", problem, "save the message in OpenAI's or Anthropic's form")
    return sample.tool_calls


def written_calls(text: str) -> Iterator[ToolCall]:
    """The calls in a rollout that a trainer passes as text, as the model's template wrote them."""
    for found in _WRITTEN_CALL.finditer(text):
        written = _json_at(text, found.end())
        calls = written if isinstance(written, list) else [written]
        yield from (read_call(call) for call in calls if isinstance(call, dict))
    for found in _NAMED_CALL.finditer(text):
        yield read_call({"name": found[1], "arguments": _arguments_after(found)})
    for name, body in _TAGGED_CALL.findall(text):
        arguments = {key: value.strip() for key, value in _TAGGED_ARGUMENT.findall(body)}
        yield read_call({"name": name, "arguments": arguments})


def _arguments_after(name: re.Match[str]) -> object:
    text, start, before_json = name.string, name.end(), name[2]
    if before_json.lstrip().startswith("<arg_key>"):
        body = text[start : start + _MAX_KEYED_CALL].partition("</tool_call>")[0]
        return {key: value.strip() for key, value in _KEYED_ARGUMENT.findall(body)}
    return None if "</tool_call>" in before_json else _json_at(text, name.end(2))


def _json_at(text: str, offset: int) -> object:
    # A failure takes time in proportion to the offset, so nothing but an object or a list is tried.
    if text.startswith(("{", "["), offset):
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder().raw_decode(text, offset)[0]
    return None


def without_shared_calls(
    required: Mapping[str, ToolUse], outcomes: Mapping[str, Outcome], calls: list[ToolCall]
) -> dict[str, Outcome]:
    """New outcomes for the items of `required` that are left without a call of their own.

    A call meets one item at most. The pairing meets as many items as any could, whatever their order.
    """
    fitting = {
        name: [index for index, call in enumerate(calls) if tool.fits(call)]
        for name, tool in required.items()
    }
    owners: dict[int, str] = {}

    def take_call(name: str, tried: set[int]) -> bool:
        """Take a free call, or one whose owner can move to another (Kuhn's matching algorithm)."""
        for index in sorted(fitting[name], key=owners.__contains__):
            if index not in tried:
                tried.add(index)
                if index not in owners or take_call(owners[index], tried):
                    owners[index] = name
                    return True
        return False

    changed = {}
    for name, tool in required.items():
        if not take_call(name, set()):
            unmet = Finding(False, f"each call of {quoted(tool.name)} that fits is counted for another check")
            changed[name] = [(key, unmet if key == "tool_called" else found) for key, found in outcomes[name]]
    return changed
