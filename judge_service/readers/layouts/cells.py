"""Converting a table's cells, as people write them, to a sample's fields.

The last functions read the dataset's own row, which several tools save beside each output.
"""

import ast
import json
import re
import warnings
from base64 import b64encode
from contextlib import suppress
from string import ascii_uppercase
from typing import Any

from judge_service.graders.choice.option_list import options_in_prompt
from judge_service.readers.column_names import FIELD_NAMES, KNOWN_NAMES, normalize_name, option_columns
from judge_service.readers.file_rows import Record
from judge_service.readers.layouts.chat_replies import (
    as_input,
    is_chat,
    is_conversation,
    is_saved_reply,
    read_replies,
    unwrap_chat,
)
from judge_service.readers.layouts.layout import short_values
from judge_service.sample import Alternatives, plain_target

_WHOLE = re.compile(r"(0|-?[1-9]\d{0,17})(?:\.0+)?", re.ASCII)
_LETTERED = re.compile(r"\(?([A-Z])[).:．、]\s*(.*)", re.DOTALL)
_QUOTED = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)(\s+(?=['"]))?|\}\s+(?=\{)""", re.DOTALL)
_OBJECTS = re.compile(r"\s*(?:\[\s*){0,2}\{")
_MAX_LITERAL = 100_000


def as_id(value: Any, typed: bool = True) -> Any:
    """A spreadsheet or a data frame makes 7 into 7.0, and a CSV file makes it into text."""
    if isinstance(value, str):
        return value if typed and value else _whole(value.strip()) if value.strip() else None
    if isinstance(value, float):
        return None if value != value else _whole(str(value))
    return value


def as_value(cell: str) -> Any:
    """A cell of text, as the number, list or object that it spells."""
    text = cell.strip()
    return _literal(text) if text.startswith(("[", "{")) else _whole(text)


def as_prompt(value: Any) -> Any:
    if isinstance(value, str):
        is_messages = _OBJECTS.match(value) and is_chat(chat := unwrap_chat(as_value(value)))
        value = chat if is_messages else value or None
    return as_input(unwrap_chat(value))


def as_replies(cell: Any) -> Any:
    """A cell of text as the messages or the response that it spells. Other JSON is the model's own text."""
    if isinstance(cell, str) and _OBJECTS.match(cell) and is_saved_reply(value := as_value(cell)):
        return value
    return cell


def is_vector(value: Any) -> bool:
    """Whether a value is a list of numbers, or a grid of them."""
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(item, int | float) or is_vector(item) for item in value)


def as_target(value: Any) -> Any:
    if is_conversation(turns := as_replies(value)):  # A reference may be saved as the reply is.
        replies = [reply.get("output") for reply in read_replies(turns)]
        return replies[0] if len(replies) == 1 else replies
    if isinstance(value, dict):  # SQuAD lists its answers under `text`, and TriviaQA under `aliases`.
        listed = _first(value, "aliases", "text")
        if isinstance(listed, list):
            return (
                Alternatives(dict.fromkeys([value["value"], *listed] if "value" in value else listed)) or None
            )
    if isinstance(value, str):
        value = value.strip()
        # Only quoted items make a list: [1, 2] may be an interval.
        items = _literal(value) if value.startswith(('["', "['")) else None
        # A list such as ['a', None] or ['a', ['b']] cannot give alternatives, so it is one value.
        is_flat = isinstance(items, list) and all(isinstance(item, str | int | float) for item in items)
        return items if is_flat else value or None
    return None if value == [] else plain_target(value)


def as_alternatives(value: Any) -> Any:
    """The target in a column such as `answers`, where each item of a list is a whole answer."""
    if not isinstance(value, list):
        return as_target(value)
    return Alternatives(json.dumps(item) if is_vector(item) else item for item in value) or None


def as_choices(value: Any) -> Any:
    """From a list, lines, `{"A": ...}`, `[{"key": "A", "answer": ...}]` or `{"label": [], "text": []}`."""
    if isinstance(value, str):
        value = _split(value.strip())
    if isinstance(value, dict):
        by_label = dict(zip(value["label"], value["text"], strict=True)) if "label" in value else value
        return _in_order({label: _option_text(option) for label, option in by_label.items()})
    if not isinstance(value, list) or not value:
        return value or None
    if isinstance(value[0], str) and not value[0].startswith(("A", "(A")):
        return value
    if isinstance(value[0], dict):
        texts = list(map(_option_text, value))
        labels = [_first(option, "key", "label", "letter") for option in value]
        return _in_order(dict(zip(labels, texts, strict=True))) if all(labels) else texts
    return _without_letters(value)


def as_images(value: Any) -> Any:
    if isinstance(value, str):
        value = as_value(value) if value.startswith("[") else value.strip()
    return [_image(image) for image in (value if isinstance(value, list) else [value]) if image]


def _image(image: Any) -> Any:
    if isinstance(image, dict):  # as Hugging Face datasets hold it
        image = image.get("bytes") or image.get("path") or image.get("url") or image
    return f"data:image/*;base64,{b64encode(image).decode()}" if isinstance(image, bytes) else image


def _whole(text: str) -> int | str:
    return int(match[1]) if (match := _WHOLE.fullmatch(text)) else text


def _literal(text: str) -> Any:
    """JSON, or a list as Python prints it; else the text."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        if len(text) > _MAX_LITERAL:
            return text
    # NumPy prints no commas, and Python would join such items into one.
    source = _QUOTED.sub(lambda item: f"{item[0]}," if item[2] or not item[1] else item[0], text)
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    return value if isinstance(value, list | dict) else text


def _split(text: str) -> Any:
    if text.startswith(("[", "{")):
        return _literal(text)
    separator = next((mark for mark in "\n|;" if mark in text), None)
    return [option.strip() for option in text.split(separator)] if separator else _inline(text)


def _inline(text: str) -> Any:
    """`A) red, B) blue` on one line."""
    options = options_in_prompt(text, None) if _LETTERED.match(text) else None
    return [option.rstrip(",，") for option in options] if options else text


def _option_text(option: Any) -> Any:
    return _first(option, "answer", "text", "content", "value") if isinstance(option, dict) else option


def _first(option: dict[str, Any], *keys: str) -> Any:
    return next((option[key] for key in keys if key in option), None)


def _in_order(by_label: dict[Any, Any]) -> list[Any]:
    options = {str(label).strip().upper(): text for label, text in by_label.items() if text is not None}
    if all(label.isdecimal() for label in options):
        return [options[label] for label in sorted(options, key=int)]
    if sorted(options) != list(ascii_uppercase[: len(options)]):
        raise ValueError(f"the options are labelled {', '.join(options)}; letter them from A, with no gap")
    return [options[label] for label in sorted(options)]


def _without_letters(options: list[Any]) -> list[Any]:
    """`["A) red", "B) blue"]` is `["red", "blue"]`."""
    texts = []
    for letter, option in zip(ascii_uppercase, options, strict=False):
        match = _LETTERED.fullmatch(option) if isinstance(option, str) else None
        if not match or match[1] != letter:
            return options
        texts.append(match[2])
    return texts if len(texts) == len(options) else options


def field_of(row: Record, field: str) -> Any:
    """None unless one column is plainly this field's."""
    for rank in FIELD_NAMES[field]:
        if values := [value for name, value in row.items() if normalize_name(name) in rank]:
            return values[0] if len(values) == 1 else None
    return None


def options_of(row: Record) -> Any:
    with suppress(ValueError, LookupError):
        if isinstance(options := as_choices(row.get("options") or row.get("choices")), list):
            return options
    return None


def lettered_options(row: Record) -> list[Any] | None:
    return [row[column] for column in option_columns(list(row)) if row[column] is not None] or None


def groups_of(row: Record) -> Record:
    return short_values(
        {name: value for name, value in row.items() if normalize_name(name) not in KNOWN_NAMES}
    )
