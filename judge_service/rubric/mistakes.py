"""Finding every mistake in a rubric that failed to load.

Pydantic reports each bad field, but it reports nothing under a misspelled key, and no conflict between fields
if one of the fields beside them is bad. So we first correct the misspelled keys, and then run each part's
checks on the fields that are valid.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from judge_service.rubric.document import MAX_DEPTH, Document, Problem
from judge_service.rubric.messages import explain, hint_for_key, keys_at, model_in, nearest_key, respelled
from judge_service.rubric.model import GRADERS, Rubric
from judge_service.spec import SHAPES, Conflicts, Location, Part

_LEVELS = 6  # Correcting one key can reveal more unknown keys a level further down.
# In these mappings, the other entries are still checked if one of them is bad.
_SEPARATE = {"expect", "marks", "anchors"}
_NOT_KEYS = {"[key]", *(shape.tag for shape in SHAPES)}


def find_mistakes(document: Document) -> Iterator[Problem]:
    yield from document.problems
    document = replace(document, data=_traceable(document.data))
    for _ in range(_LEVELS):
        errors = _errors(document.data)
        unknown = [error for error in errors if error["type"] == "extra_forbidden"]
        for error in unknown:
            location = error["loc"]
            message = f'unknown key "{str(location[-1])[:80]}"; {hint_for_key(location, error["input"])}'
            yield document.problem_at(location[:-1], message, document.line_of(location))
        if not unknown:
            break
        document = respelled(document, {error["loc"]: nearest_key(error["loc"]) for error in unknown})
    for location in document.bare:
        is_grader = len(location) == 3 and location[-1] in GRADERS and _works_with_defaults(str(location[-1]))
        hint = f"write `{location[-1]}: {{}}` for its defaults" if is_grader else "give one, or remove it"
        yield document.problem_at(location, f"this has no value; {hint}")
    reported = document.refused | document.bare
    for error in errors:
        if error["loc"] not in reported:
            yield document.problem_at(error["loc"], explain(error, keys_at(error["loc"])))
    draft = _Draft(document.data, reported | {error["loc"] for error in errors})
    yield from (document.problem_at(location, message) for location, message in draft.conflicts())


def _works_with_defaults(grader: str) -> bool:
    return not _errors({"name": "any", "metrics": {"any": {grader: {}}}}, conflicts=True)


def _traceable(value: Any, depth: int = MAX_DEPTH) -> Any:
    """Return a copy of the data whose keys can be traced from an error's location.

    Each key is changed, if necessary, so that pydantic reports it unaltered, and so that it cannot be
    confused with the tags that pydantic adds to a location.
    """
    if not depth or not isinstance(value, list | dict):
        return value
    if isinstance(value, list):
        return [_traceable(item, depth - 1) for item in value]
    keys = (key if type(key) is int else str(key).encode(errors="replace").decode() for key in value)
    items = zip(keys, value.values(), strict=True)
    return {f"{key} " if key in _NOT_KEYS else key: _traceable(item, depth - 1) for key, item in items}


def _errors(data: Any, conflicts: bool = False) -> list[ErrorDetails]:
    try:
        Rubric.model_validate(data)
    except ValidationError as failure:
        errors = [error for error in failure.errors() if conflicts or error["type"] != "conflict"]
        for error in errors:
            error["loc"] = tuple(step for step in error["loc"] if step not in _NOT_KEYS)
        return errors
    return []


class _Draft:
    """The rubric's parts with their bad fields removed.

    A check that reads a removed field gets an `AttributeError`, and is skipped.
    """

    def __init__(self, data: Any, bad: set[Location]) -> None:
        self._bad = bad
        self._holding_bad = {location[:length] for location in bad for length in range(len(location) + 1)}
        self._parts: list[tuple[Location, Part]] = []
        self._part(Rubric, data, ())

    def conflicts(self) -> Conflicts:
        for location, part in self._parts:
            for check in part.cross_checks():
                with suppress(AttributeError):
                    for inner, message in check(part):
                        yield (*location, *inner), message

    def _part(self, model: type[Part], data: Any, location: Location) -> Part:
        if isinstance(data, model):
            return data
        part = model.model_construct()
        if not isinstance(data, dict):
            vars(part).clear()
            return part
        for key, field in model.model_fields.items():
            inner, at = model_in(field.annotation), (*location, key)
            is_part = inner is not None and issubclass(inner, Part)
            if key in _SEPARATE and at not in self._bad and isinstance(data.get(key), dict):
                vars(part)[key] = {k: v for k, v in data[key].items() if (*at, k) not in self._holding_bad}
            elif at in (self._bad if is_part else self._holding_bad):
                vars(part).pop(key, None)
            elif is_part and data.get(key) is not None:
                vars(part)[key] = self._nested(inner, get_origin(field.annotation), data[key], at)
            elif key in data:
                vars(part)[key] = data[key]
        self._parts.append((location, part))
        return part

    def _nested(self, model: Any, container: Any, value: Any, location: Location) -> Any:
        if container is dict:
            return {str(key): self._part(model, item, (*location, key)) for key, item in value.items()}
        if container is list:
            return [self._part(model, item, (*location, index)) for index, item in enumerate(value)]
        return self._part(model, value, location)
