"""A sample's fields as the text that a judge or a rule is given."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile
from string import ascii_uppercase
from typing import Any

from pydantic import ValidationError

from judge_service.conversation import Message, is_message, label_imitated_calls, show_conversation
from judge_service.errors import GradingError
from judge_service.graders.base import Need
from judge_service.graders.target_lists import target_vector
from judge_service.reading.marks import first_thinking_tag
from judge_service.reading.reply import reply_of, turns_without_thinking
from judge_service.sample import Sample

# Many files lack these. Without any other field that is to be shown, the marks would mean something else.
SHOWN_IF_PRESENT = ("input", "choices", "reasoning", "images")

_PASSAGE_KEYS = ("page_content", "text", "content")
_SAME_LETTER = str.maketrans("İıς", "iiσ")


def graded_text(sample: Sample, name: str, thinking: bool = False) -> str:
    """The text under review. With `thinking`, nothing in it is set aside."""
    if name == "output" and not thinking:
        return reply_of(sample).text
    if name == "transcript" and not thinking:
        return show_conversation(turns_without_thinking(sample, sample.conversation))
    if (text := field_text(sample, name)) is None:
        raise missing_field(name)
    return text


def reviewed_text(sample: Sample, name: str, thinking: bool = False, readable: bool = False) -> str:
    """The text under review, as a judge is shown it: with every tool call and result."""
    if name not in ("output", "transcript"):
        return shown_texts(sample, [name], readable).get(name) or graded_text(sample, name)
    output = graded_text(sample, "output", thinking or name == "transcript")
    if thinking and readable and sample.reasoning and not first_thinking_tag(output):
        output = f"<think>\n{sample.reasoning}\n</think>\n\n{output}"  # A chat API keeps the thinking apart.
    if name == "transcript":
        turns = sample.model_copy(update={"output": output}).conversation
    elif sample.output_messages:
        turns = list(dropwhile(lambda turn: not turn.is_assistant, reversed(sample.output_messages)))[::-1]
    else:
        return label_imitated_calls(output) if readable else output
    if not thinking:
        turns = turns_without_thinking(sample, turns)
        if not sample.output_messages and sample.output.strip() and not turns[-1].text.strip():
            turns.pop()  # The output was all thinking, so the assistant took no turn.
    return _for_judge(turns, name)


def shown_needs(names: Iterable[str]) -> Iterator[Need]:
    return (Need(name, optional=name in SHOWN_IF_PRESENT) for name in names if name != "counts")


def shown_texts(sample: Sample, names: Iterable[str], readable: bool) -> dict[str, str]:
    """The fields that a judge sees beside the text. Unless `readable`, lists and objects are JSON."""
    shown = {}
    for name in names:
        if name in ("images", "counts"):
            continue
        text: str | None
        if name == "input" and isinstance(sample.input, list):
            text = _for_judge(sample.input, name, readable)
        elif name == "output" and sample.output_messages:
            text = reviewed_text(sample, name, thinking=True)
        elif readable and name.startswith("metadata.") and (value := sample.lookup(name)) is not None:
            text = None if is_blank(value) else readable_value(value, name)
        else:
            text = field_text(sample, name)
        if text is not None:
            shown[name] = text
        elif name not in SHOWN_IF_PRESENT:
            raise missing_field(name)
    return shown


def is_blank(value: Any) -> bool:
    """Whether a field holds nothing to read, as `[]` and `[""]` do."""
    if isinstance(value, list):
        return all(map(is_blank, value))
    if isinstance(value, dict) and not is_message(value):  # A passage may come with its source and its score.
        value = next((value[key] for key in _PASSAGE_KEYS if isinstance(value.get(key), str)), value)
    return not value.strip() if isinstance(value, str) else value in (None, {})


def caseless(text: str) -> str:
    """Turkish pairs İ with i and I with ı, so all four count as one."""
    return text.translate(_SAME_LETTER).lower().translate(_SAME_LETTER)


def field_text(sample: Sample, name: str, letters: str = ascii_uppercase) -> str | None:
    value = sample.lookup(name)
    if value is None:
        return None
    if name == "choices":
        return "\n".join(f"{letter}) {option}" for letter, option in zip(letters, value, strict=False))
    if name == "target":
        if not sample.choices and (vector := target_vector(sample)):  # Beside options, numbers are indexes.
            return vector
        targets = (_target(item, sample) for item in (value if isinstance(value, list) else [value]))
        return "\n".join(target for target in targets if target.strip()) or None  # a blank one is none
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def missing_field(name: str) -> GradingError:
    return GradingError(
        "bad_sample", f'the sample has no "{name}"; add it, or give the metric `when: {name}`'
    )


def _for_judge(messages: list[Message], name: str, labelled: bool = True) -> str:
    """A format 1 prompt keeps its bytes, so nothing in its input is `labelled`."""
    for message in messages:
        if kinds := message.unshowable:
            problem = f'"{name}" holds a part of type "{kinds[0][:40]}", which a judge cannot be shown'
            raise GradingError("bad_sample", problem, "replace it with text or an image")
    return show_conversation(messages, labelled)


def readable_value(value: Any, name: str) -> str:
    """Passages are numbered, and an object has a line for each key, with no escapes."""
    if isinstance(value, list) and value and all(map(is_message, value)):
        with suppress(ValidationError):
            return _for_judge([Message.model_validate(item) for item in value], name)
    if isinstance(value, list) and value:
        return "\n\n".join(f"[{number}] {readable_value(item, name)}" for number, item in enumerate(value, 1))
    if isinstance(value, dict) and value:
        lines = (f"{key}: {readable_value(item, name)}" for key, item in value.items())
        return "\n".join(line.replace("\n", "\n  ") for line in lines)
    return value if isinstance(value, str) else json.dumps(value)


def _target(target: Any, sample: Sample) -> str:
    """An index from 0 would mislead a judge, so it is shown as its letter."""
    is_index = type(target) is int and 0 <= target < min(len(sample.choices or ()), len(ascii_uppercase))
    return ascii_uppercase[target] if is_index else str(target)
