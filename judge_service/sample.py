"""One model output, with what is needed to score it."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache
from math import isfinite
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, Strict, ValidationError, model_validator

from judge_service.conversation import Message, Omittable, ToolCall, is_content, is_message, show_conversation
from judge_service.errors import InputError

MAX_NESTING = 64
CUT_OFF = frozenset({"length", "max_tokens", "model_length", "max_output_tokens"})

Id = Annotated[int, Strict()] | Annotated[str, Strict()]
Scalar = Annotated[bool, Strict()] | Id | Annotated[float, Strict()]

SURROGATE = re.compile("[\ud800-\udfff]")
INPUT_NAMES = ("question", "problem", "prompt", "instruction", "query", "user_input")
API_MODEL = "api_model"  # A reader keeps here the name that a saved API response gives its model.
# The first of these fields names a sample's model, whatever its case and its separators.
MODEL_NAMES = (
    "model",
    "model_id",
    "model_name",
    "generator",
    "llm",
    "checkpoint",
    "model_path",
    "model_name_or_path",
)
# Among rows with no ids, a later attempt at a question has the first attempt's id under this key.
SAME_QUESTION_AS = "same_question_as"
# A record's `solution` is often the working, so every name for the answer itself comes first.
ANSWER_KEYS = ("target", "ground_truth", "answer", "targets", "answers", "golden_answers", "solution")
_SHAPES = {
    "id": "a string or an integer",
    "input": 'text, or a list of chat messages such as {"role": "user", "content": "..."}',
    "choices": "a list of the options' texts",
    "output": "the model's reply: text, a JSON object, or its chat messages",
    "output_messages": "a list of chat messages",
    "target": "text, a number, or a list of these; give a record's answer alone, or its JSON as text",
    "begins_in_thinking": "true or false",
    "images": "a list of data URIs, URLs or paths",
    "metadata": "an object",
    "saved_score": 'an object such as {"tool": "inspect", "value": 1}',
}


class Alternatives(list[Any]):
    """Targets of which any one is right as an answer. As options, they are still all wanted."""


class SavedScore(BaseModel):
    """What the tool that saved the file made of this output."""

    model_config = ConfigDict(frozen=True)

    tool: str
    value: float = Field(ge=0, le=1)
    answer: str | None = None


class Sample(BaseModel):
    """One model output, with what is needed to score it. Unknown keys land in `metadata`.

    `output` may be given as text, a JSON object, an assistant's message or a list of messages, or the whole
    conversation may be given as `messages`. It becomes the text of the last assistant turn. Where the turns
    hold more than that, such as tool calls, `output_messages` keeps them.
    """

    model_config = ConfigDict(frozen=True)

    id: Id | None = None
    input: str | list[Message] | None = None
    choices: list[Annotated[str, Field(coerce_numbers_to_str=True)]] | None = None
    output: str
    output_messages: Omittable[list[Message]] = None
    target: Scalar | list[Scalar] | None = None
    reasoning: str | None = None
    finish_reason: str | None = None
    # Whether the prompt opened the thinking, so that the output is thinking until it closes the tag.
    begins_in_thinking: Omittable[bool] = None
    images: list[str] = Field(default_factory=list)
    metadata: dict[str, Any] = Field(default_factory=dict)
    saved_score: SavedScore | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_metadata(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        if not isinstance(given.get("output"), str) or "tool_calls" in given:
            given = _with_text_output(given)
        for name in ("output", "reasoning"):  # as text, an exception or a response object would be scored
            if not isinstance(text := given.get(name), str | bytes | None) and not hasattr(text, "tolist"):
                raise ValueError(f'"{name}" must be {_SHAPES.get(name, "text")}')
        if "instruction" in given and (task := instructed_input(given)):
            given = {**given, "input": task}
        if not isinstance(given.get("target"), str | int | None):
            given = {**given, "target": plain_target(given["target"])}
        fields = {key: value for key, value in _clean(given, MAX_NESTING).items() if value is not None}
        if _FIELDS.issuperset(fields):
            return fields
        others = [key for key in fields if key not in _FIELDS]
        for key in others:
            if (meant := _near_miss(key)) and meant not in given:
                raise ValueError(f'unknown field "{key}"; write "{meant}", or move it into "metadata"')
        if isinstance(metadata := fields.get("metadata", {}), dict):
            fields["metadata"] = {key: fields.pop(key) for key in others} | metadata
        return fields

    @property
    def input_text(self) -> str | None:
        """The input as text. A conversation names each speaker, and shows its tool calls and results."""
        return show_conversation(self.input) if isinstance(self.input, list) else self.input

    @property
    def conversation(self) -> list[Message]:
        """Every turn, of the input and then of the output."""
        asked = [Message(content=self.input)] if isinstance(self.input, str) else self.input or []
        replied = [Message(role="assistant", content=self.output)] if self.output.strip() else []
        return [*asked, *(self.output_messages or replied)]

    @property
    def tool_calls(self) -> list[ToolCall]:
        """Every tool call in the conversation, in order."""
        return [call for message in self.conversation for call in message.calls]

    @property
    def all_images(self) -> list[str]:
        """The images in the messages, then those in `images`."""
        messages = [*(self.input if isinstance(self.input, list) else ()), *(self.output_messages or ())]
        shown = [image for message in messages for image in message.images]
        return shown + [image for image in self.images if image not in shown]

    @property
    def model(self) -> str | None:
        """The model that the metadata names, in a field such as `model`."""
        return model_in(self.metadata)

    @property
    def truncated(self) -> bool:
        return self.finish_reason is not None and self.finish_reason.lower() in CUT_OFF

    def without_images(self, keep_turns: bool = False) -> "Sample":
        """The sample as a result keeps it. A chat in `input` becomes one text, unless `keep_turns`."""
        if not self.images and not self.output_messages and not isinstance(self.input, list):
            return self
        turns = self.output_messages and [message.without_images() for message in self.output_messages]
        chat = self.input if keep_turns and isinstance(self.input, list) else ()
        asked = [message.without_images() for message in chat] or self.input_text
        return self.model_copy(update={"input": asked, "output_messages": turns, "images": []})

    def with_named_input(self) -> "Sample":
        """With no `input`, take it from a key such as `prompt`, as a file's reader would."""
        for name in INPUT_NAMES if self.input is None else ():
            if isinstance(given := self.metadata.get(name), str):
                return self.model_copy(update={"input": given})
            if _are_messages(given):
                with suppress(ValueError):
                    return self.model_copy(update={"input": _parse_messages(given, name)})
        return self

    def lookup(self, name: str) -> Any:
        """A field by the name that a rubric gives it, such as `reasoning` or `metadata.source`."""
        if name == "input":
            return self.input_text
        if name == "transcript":
            return show_conversation(self.conversation)
        if name == "images":
            return self.all_images
        if name in _FIELDS:
            return getattr(self, name)
        return dig(self.metadata, name.removeprefix("metadata."))


@dataclass(frozen=True)
class Gap:
    """A row of the input that holds no sample: a broken row, a failed generation or a missing output."""

    kind: Literal["bad_sample", "generation_failed", "missing"]
    reason: str
    id: int | str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    question_fields: list[str] = field(default_factory=list)  # those that are known, such as "target"


def parse_sample(given: Any) -> Sample:
    """Validate a sample, or raise an `InputError` that names each bad field and its hint."""
    try:
        return Sample.model_validate(given)
    except ValidationError as error:
        raise InputError("; ".join(dict.fromkeys(map(_explain, error.errors())))) from None


def instructed_input(fields: Mapping[str, Any]) -> str | None:
    """The whole task, if an `instruction` stands beside Alpaca's `input` or Dolly's `context`."""
    instruction, material = fields.get("instruction"), fields.get("input" if "input" in fields else "context")
    if not isinstance(instruction, str) or not instruction.strip() or not isinstance(material, str | None):
        return None
    if not material or material.strip().lower() in ("", "<noinput>"):
        return instruction if "input" in fields else None
    if instruction.strip() in material:
        return material
    # A short input, such as a number, may stand in the instruction by chance.
    is_quoted = len(material.split()) > 3 and material.strip() in instruction
    return instruction if is_quoted else f"{instruction}\n\n{material}"


def model_in(metadata: Mapping[str, Any]) -> str | None:
    """The model that a sample's or a gap's metadata names."""
    for key in _model_keys(tuple(metadata)):
        if isinstance(value := metadata[key], str | int | float) and value != "":
            return str(value)
    return None


def question_id(id_: Id, metadata: Mapping[str, Any]) -> str:
    """Return the id that all attempts at a question share. With no ids, that is the first attempt's index."""
    return str(metadata.get(SAME_QUESTION_AS, id_))


def plain_target(given: Any) -> Any:
    """Turn a grid into its JSON text, and take the answer out of a record such as `{"target": "9"}`.

    Any other value is returned as it is. Validation then refuses other objects and nested lists, because we
    cannot tell whether they are the answer or only hold it.
    """
    if isinstance(given, Alternatives):
        return given
    value = _clean(given, MAX_NESTING)
    if isinstance(value, dict):
        # Parquet gives every row the keys of all rows, with nulls for those that it lacks.
        keys = [key for key in value if value[key] is not None]
        return plain_target(value[keys[0]]) if len(keys) == 1 and keys[0] in ANSWER_KEYS else given
    is_grid = isinstance(value, list) and bool(value) and all(map(_is_row_of_cells, value))
    return json.dumps(value, ensure_ascii=False) if is_grid else given


def _is_row_of_cells(row: Any) -> bool:
    return isinstance(row, list) and all(
        isinstance(cell, int | float) or (isinstance(cell, str) and (len(cell) == 1 or cell.isdigit()))
        for cell in row
    )


def dig(value: Any, path: str) -> Any:
    """Follow a dotted path through objects. In a list, it follows the path in each item."""
    if isinstance(value, list):
        return [dig(item, path) for item in value]
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    first, _, rest = path.partition(".")
    return dig(value.get(first), rest) if rest else None


_FIELDS = frozenset(Sample.model_fields)


@lru_cache(maxsize=256)
def _model_keys(keys: tuple[str, ...]) -> list[str]:
    """Those of a row's keys that may name its model, in the order of `MODEL_NAMES`."""
    spelled = [(re.sub(r"[ _-]", "", str(key).lower()), key) for key in keys]
    # A key in our own spelling comes before any other spelling of it.
    spelled.sort(key=lambda pair: pair[1] not in MODEL_NAMES)
    return [key for name in MODEL_NAMES for word, key in spelled if word == name.replace("_", "")]


def _with_text_output(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """The sample's fields, with an output of any other shape turned into `output` and `output_messages`."""
    fields = dict(given)
    output = fields.get("output")
    if output is None and fields.get("input") is None and _are_messages(fields.get("messages")):
        messages = _parse_messages(fields.pop("messages"), "messages")
        start = max(
            (index for index, message in enumerate(messages) if message.is_assistant), default=len(messages)
        )
        fields["input"], output = messages[:start] or None, messages[start:] or None
    elif isinstance(output, str | None) and isinstance(calls := fields.get("tool_calls"), list):
        if calls and all(isinstance(call, Mapping) for call in calls) and "output_messages" not in fields:
            output = [{"role": "assistant", "content": output, "tool_calls": calls}]
    elif is_message(output):
        output = [output]
    elif is_content(output):
        output = [{"role": "assistant", "content": output}]
    elif isinstance(output, Mapping) and not _is_api_response(output):
        return fields | {"output": json.dumps(_clean(output, MAX_NESTING), ensure_ascii=False, default=str)}
    if not _are_messages(output):
        return fields
    turns = _parse_messages(output, "output")
    last = next((turn for turn in reversed(turns) if turn.is_assistant), None)
    if last is None:
        raise ValueError('"output" holds no assistant turn; give the model\'s reply there')
    is_plain = len(turns) == 1 and not (last.calls or last.images or last.unshowable)
    reasoning = fields.get("reasoning") or last.thinking or None
    return fields | {
        "output": last.text,
        "output_messages": None if is_plain else turns,
        "reasoning": reasoning,
    }


def _are_messages(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(is_message, value))


def _parse_messages(given: Any, name: str) -> list[Message]:
    try:
        return [Message.model_validate(message) for message in _clean(given, MAX_NESTING)]
    except ValidationError:
        raise ValueError(f'"{name}" must be {_SHAPES["input"]}') from None


def _is_api_response(output: Mapping[str, Any]) -> bool:
    """A whole response, or an error, is not what the model wrote."""
    choices = dig(dict(output), "choices.message")
    has_usage = bool(
        {"usage", "usageMetadata"} & output.keys() and {"choices", "candidates", "output"} & output.keys()
    )
    return has_usage or _are_messages(choices) or output.keys() == {"error"}


def _explain(problem: Any) -> str:
    if not problem["loc"]:
        if problem["type"] == "value_error":
            return str(problem["ctx"]["error"])
        return 'a sample is an object, such as {"output": "..."}'
    name = problem["loc"][0]
    if problem["type"] == "missing" and len(problem["loc"]) == 1:
        return f'"{name}" is missing or null; give {_SHAPES[name]}'
    return f'"{name}" must be {_SHAPES.get(name, "text")}'


@lru_cache(maxsize=1024)
def _near_miss(key: str) -> str | None:
    """The field that `key` is a slip for: another case, two letters swapped, or one letter off."""
    word = key.strip().lower()
    for name in sorted(_FIELDS):
        if word == name:
            return name
        if len(name) > 2 and abs(len(word) - len(name)) <= 1:
            shared = sum(block.size for block in SequenceMatcher(None, word, name).get_matching_blocks())
            if shared >= max(len(word), len(name)) - 1:
                return name
    return None


def _clean(value: Any, depth: int) -> Any:
    """Make a value safe to write as JSON: half an emoji becomes U+FFFD, and NaN becomes null."""
    if isinstance(value, str):
        try:
            value.encode()  # This finds a surrogate much faster than the pattern does.
        except UnicodeEncodeError:
            return SURROGATE.sub("\ufffd", value)
        return value
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float):
        return value if isfinite(value) else None
    if depth == 0:
        raise ValueError(f"the sample is nested more than {MAX_NESTING} deep; flatten it")
    # Most keys and items are ASCII text, and skipping the call for them makes reading a file faster.
    if isinstance(value, (list, tuple)):
        return [item if type(item) is str and item.isascii() else _clean(item, depth - 1) for item in value]
    if isinstance(value, (dict, Mapping)):
        return {
            key if type(key) is str and key.isascii() else _clean(str(key), depth): (
                item if type(item) is str and item.isascii() else _clean(item, depth - 1)
            )
            for key, item in value.items()
        }
    if isinstance(value, BaseModel):
        return value
    if isinstance(value, set | frozenset):
        return _clean(sorted(value, key=str), depth)
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's numbers and arrays
        return _clean(value.tolist(), depth - 1)
    return _clean(str(value), depth)
