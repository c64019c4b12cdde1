"""The messages for mistakes in a rubric, such as a bad value or a key in the wrong place."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from judge_service.errors import suggest
from judge_service.graders.judge import JudgeGrader
from judge_service.judge.criterion import Criterion
from judge_service.rubric.document import Document
from judge_service.rubric.model import GRADERS, Example, Metric, Rubric
from judge_service.spec import SAMPLE_FIELDS, Location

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
    """Return the message for a validation error.

    If the value should be a mapping, `keys` lists the keys that it may have.
    """
    kind, given, location = error["type"], error["input"], error["loc"]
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
        hint = "put quotes round it" if not isinstance(given, list | dict) else "write one text, in quotes"
        return f"{_shown(given)} is not text; {hint}"
    if kind == "float_type":
        return f"{_shown(given)} is not a number; write one such as 0.5, with a point and no quotes or %"
    if kind == "model_type":
        return f"{_shown(given)} is not a mapping; write `key: value` here, with keys from: {', '.join(keys)}"
    if kind == "less_than_equal" and location[0] in ("pass_mark", "examples"):
        return f"{_shown(given)} is too high; give it from 0 to 1, whatever the `scale` or `max`"
    if kind == "greater_than_equal" and location[-1] == "weight" and len(location) == 3:
        return "a metric's weight is never negative; for a penalty, weight a criterion"
    if wording := _LIMITS.get(kind):
        return wording.format(given=_shown(given), **error.get("ctx", {}))
    return error["msg"].removeprefix("Value error, ").replace("Input should", "it must")


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple | dict):
        return "a mapping" if isinstance(value, dict) else "a list"
    text = json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace").decode()
    return text if len(text) <= 60 else f"{text[:57]}..."


# The names that other tools use for our keys. A search for similar spellings would not find them.
_OTHER_WORDS = {
    "ask": ("question", "description", "criterion", "prompt"),
    "instructions": ("prompt",),
    "weight": ("points",),
    "regex": ("pattern",),
    "examples": ("tests",),
}
# Keys that a user might expect but that do not exist, each with a hint about what to use instead.
_INSTEAD: dict[tuple[type[BaseModel], str], str] = {
    (Metric, "grader"): "the grader is a key of its own, such as `choice: {}`",
    (Metric, "type"): "the grader is a key of its own, such as `choice: {}`",
    (JudgeGrader, "model"): "a rubric names no judge, so remove it and set JUDGE_MODEL",
    (Criterion, "scale"): "write `max: N` for a mark from 0 to N, or name the `levels`",
    (Criterion, "type"): "remove it, since a criterion is yes or no unless it has a `max` or `levels`",
    (Criterion, "penalty"): "a penalty is a negative `weight`",
}


def model_in(annotation: Any) -> type[BaseModel] | None:
    if get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(model_in, get_args(annotation))), None)


def keys_at(location: Location) -> list[str]:
    return list(_models_to(location)[-1].model_fields)


def nearest_key(location: Location) -> str | None:
    word, keys = str(location[-1])[:80].lower(), keys_at(location[:-1])
    meant = [key for key in keys if word in _OTHER_WORDS.get(key, ())] or get_close_matches(word, keys, n=1)
    return meant[0] if meant else None


def hint_for_key(location: Location, value: Any) -> str:
    if meant := nearest_key(location):
        return f'did you mean "{meant}"?'
    *outer, model = _models_to(location[:-1])
    if instead := _INSTEAD.get((model, str(location[-1]))):
        return instead
    if value is None and str(location[-1]).isdecimal():
        return "if it is the rest of a number, write that with a point, as in 0.5; else remove it"
    if value is None:
        return "if it is the rest of a text inside { }, put quotes round that text; else remove it"
    if model is Example and location[-1] in SAMPLE_FIELDS:
        return "it belongs under `sample`"
    if len(outer) > 1 and location[-1] in outer[-1].model_fields:
        return "it belongs further out, so indent it less"
    if model is Metric and (
        homes := [grader for grader in GRADERS if location[-1] in keys_at((*location[:-1], grader))]
    ):
        return f"it belongs under `{'` or `'.join(homes)}`"
    return f"use one of: {', '.join(model.model_fields)}"


def respelled(document: Document, meant: Mapping[Location, str | None]) -> Document:
    """Return a copy of the document with the keys in `meant` renamed.

    A key is dropped instead if it has no replacement, or if the new name is already in use.
    """
    moved: dict[Location, Location] = {}
    holding = {location[:length] for location in meant for length in range(len(location))}

    def copy(value: Any, location: Location) -> Any:
        # A single mapping is short for a list of one.
        if location == ("group_by",) and isinstance(value, dict):
            return [copy(value, (*location, 0))]
        if location not in holding or not isinstance(value, list | dict):
            return value
        if isinstance(value, list):
            return [copy(item, (*location, index)) for index, item in enumerate(value)]
        mapping = {
            key: copy(item, (*location, key)) for key, item in value.items() if (*location, key) not in meant
        }
        for key, item in value.items():
            if (name := meant.get((*location, key))) and name not in mapping:
                mapping[name] = item
                moved[(*location, key)] = (*location, name)
        return mapping

    def follow(location: Location) -> Location | None:
        for length in range(1, len(location) + 1):
            if (start := location[:length]) in meant:
                return (*moved[start], *location[length:]) if start in moved else None
        return location

    return replace(
        document,
        data=copy(document.data, ()),
        lines={to: line for location, line in document.lines.items() if (to := follow(location)) is not None},
        refused=set(filter(None, map(follow, document.refused))),
        bare=set(filter(None, map(follow, document.bare))),
    )


def _models_to(location: Location) -> list[type[BaseModel]]:
    """The models from the rubric down to `location`."""
    models: list[type[BaseModel]] = [Rubric]
    steps = iter(location)
    for step in steps:
        field = models[-1].model_fields.get(str(step))
        if field is None or (model := model_in(field.annotation)) is None:
            break
        models.append(model)
        if get_origin(field.annotation) in (dict, list):
            next(steps, None)
    return models
