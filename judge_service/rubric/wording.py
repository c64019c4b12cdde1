"""Pydantic's errors in plain words, each with its cure."""

import json
import re
from typing import Any

from pydantic_core import ErrorDetails

from judge_service.errors import suggest

_YAML_1_1 = {"yes": "true", "on": "true", "y": "true", "no": "false", "off": "false", "n": "false"}
_LIMITS = {
    "greater_than": "{given} is too low; give more than {gt:g}",
    "greater_than_equal": "{given} is too low; give {ge:g} or more",
    "less_than_equal": "{given} is too high; give {le:g} or less",
    "finite_number": "{given} is not a number; give one such as 0.5",
    "string_too_short": "this is empty; write something, or remove it",
    "string_too_long": "this is over {max_length:,} characters; shorten it",
    "string_unicode": "this holds half of a character; type it again",
    "too_short": "this has {actual_length}; give at least {min_length}",
    "too_long": "this has too many; give at most {max_length}",
    "list_type": "{given} is not a list; write it in brackets, as in [a, b]",
    "dict_type": "{given} is not a mapping; write `name: value` on the lines below, indented",
    "int_type": "{given} is not a whole number; give one such as 3, without quotes",
    "int_parsing": "{given} is not a whole number; give one such as 3",
    "int_from_float": "{given} is not a whole number; give one such as 3",
    "float_parsing": "{given} is not a number; give one such as 2",
}


def explain(error: ErrorDetails, keys: list[str]) -> str:
    """`keys` are those that belong in the value, if it is to be a mapping."""
    kind, given, place = error["type"], error["input"], error["loc"]
    if kind == "missing":
        return "this is missing; add it"
    if kind == "bool_type":
        meant = _YAML_1_1.get(given.lower()) if isinstance(given, str) else None
        return (
            f"YAML reads {given} as text; write {meant}" if meant else "write true or false, without quotes"
        )
    if kind == "literal_error":
        options = re.findall(r"[\w-]+", error["ctx"]["expected"].replace(" or ", " "))
        return f"{_shown(given)} is not known here; {suggest(str(given)[:80], options)}"
    if kind == "string_type":
        cure = "put quotes round it" if not isinstance(given, list | dict) else "write one text, in quotes"
        return f"{_shown(given)} is not text; {cure}"
    if kind == "float_type":
        return f"{_shown(given)} is not a number; write one such as 0.5, with a point and no quotes or %"
    if kind == "model_type":
        return f"{_shown(given)} is not a mapping; write `key: value` here, with keys from: {', '.join(keys)}"
    if kind == "less_than_equal" and place[0] in ("pass_mark", "examples"):
        return f"{_shown(given)} is too high; give it from 0 to 1, whatever the `scale` or `max`"
    if kind == "greater_than_equal" and place[-1] == "weight" and len(place) == 3:
        return "a metric's weight is never negative; for a penalty, weight a criterion"
    if wording := _LIMITS.get(kind):
        return wording.format(given=_shown(given), **error.get("ctx", {}))
    return error["msg"].removeprefix("Value error, ").replace("Input should", "it must")


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple | dict):
        return "a mapping" if isinstance(value, dict) else "a list"
    text = json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace").decode()
    return text if len(text) <= 60 else f"{text[:57]}..."
