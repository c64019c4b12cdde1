"""Checking that a text is JSON, and that it fits a JSON Schema, which may be a stranger's.

The jsonschema library validates. Here it is kept from fetching anything, and held to a time limit.
"""

import json
import re
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from difflib import get_close_matches
from fractions import Fraction
from functools import cache, lru_cache
from itertools import islice
from math import isfinite
from typing import Annotated, Any, NoReturn

from pydantic import AfterValidator, JsonValue

from judge_service.errors import GradingError
from judge_service.graders.rule.check import Finding, Subject, quoted
from judge_service.patterns import TimeLimit, compile_pattern

MAX_SCHEMA_CHARACTERS = 100_000
_MAX_FAULTS = 100  # The first fault in the text is chosen from this many.
_FENCE = re.compile(r"\s*+`{3,}+(?i:json)?")

_time_limit: ContextVar[TimeLimit] = ContextVar("time_limit")

Faults = Iterator[Any]  # of jsonschema's ValidationError, which is slow to import


def _usable(schema: dict[str, JsonValue]) -> dict[str, JsonValue]:
    _validator(json.dumps(schema))
    return schema


Schema = Annotated[dict[str, JsonValue], AfterValidator(_usable)]


def check_json(subject: Subject, schema: dict[str, JsonValue] | None = None) -> Finding:
    """Find whether the whole text is JSON, and whether it fits `schema` if one is given.

    Raises:
        GradingError: If the text is nested too deep, or the schema runs out of time.
    """
    text, start = subject.text, 0
    if (fence := _FENCE.match(text)) and subject.allow_fence:
        start = fence.end()
        text = text[start:].rstrip().rstrip("`")
    elif fence and schema is not None:
        reason = "not JSON: it is in a code fence (```), which `allow_fence: true` accepts"
        return Finding(False, reason, (text.index("`"), fence.end()))
    try:
        value = json.loads(text, parse_int=_integer, parse_constant=_refuse_constant)
    except RecursionError:
        raise GradingError("worker_failed", "the text is nested too deep to be checked as JSON") from None
    except ValueError as error:
        at = start + min(error.pos, len(text) - 1) if isinstance(error, json.JSONDecodeError) else None
        around = ", and it has text outside its code fence" if schema is not None and "```" in text else ""
        return Finding(False, f"not JSON: {error}{around}", None if at is None else (at, at + 1))
    return Finding(True, "valid JSON") if schema is None else _fit(value, schema, subject.time_limit)


def _integer(digits: str) -> float:
    return int(digits) if len(digits) < 4000 else float(digits)  # Python refuses longer integers.


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _fit(value: Any, schema: dict[str, JsonValue], time_limit: TimeLimit) -> Finding:
    from jsonschema.exceptions import best_match

    validator = _validator(json.dumps(schema))
    _time_limit.set(time_limit)
    try:
        with time_limit.running("the schema", "simplify its patterns and references"):
            faults = list(islice(validator.iter_errors(value), _MAX_FAULTS))
    except RecursionError:
        problem = "the text is nested too deep, or the schema's references go round in a circle"
        raise GradingError("worker_failed", problem) from None
    if not faults:
        return Finding(True, "the JSON fits the schema")
    fault = best_match([min(faults, key=lambda fault: list(_positions(value, fault.absolute_path)))])
    # The message starts with the value, which can be the whole text.
    message = fault.message if len(fault.message) <= 200 else f"{fault.message[:80]}...{fault.message[-120:]}"
    return Finding(False, f"at {fault.json_path[:200]}: {message}")


def _positions(value: Any, path: Any) -> Iterator[int]:
    for step in path:
        yield list(value).index(step) if isinstance(value, dict) else step
        value = value[step]


def comparable(value: Any) -> Hashable:
    """A form that is equal for equal JSON values: 1 equals 1.0 but not true, and keys have no order."""
    if isinstance(value, dict):
        return frozenset((key, comparable(item)) for key, item in value.items())
    if isinstance(value, list):
        return "list", *map(comparable, value)
    return isinstance(value, bool), value


@lru_cache(maxsize=64)
def _validator(source: str) -> Any:
    """Raises a `ValueError` that says what is wrong with the schema."""
    from jsonschema import Draft3Validator, Draft202012Validator, validators
    from referencing import Registry

    if len(source) > MAX_SCHEMA_CHARACTERS:
        raise ValueError(f"the schema is over {MAX_SCHEMA_CHARACTERS:,} characters; shorten it")
    schema, draft = json.loads(source), Draft202012Validator
    if "$schema" in schema:
        draft = validators.validator_for({"$schema": str(schema["$schema"])}, default=None)
    if draft in (None, Draft3Validator):
        raise ValueError("`$schema` names no draft from 4 to 2020-12; correct it, or remove it")
    try:
        _prepare(schema, draft)
    except RecursionError:
        raise ValueError("the schema is nested too deep; flatten it") from None
    return _limited(draft)(schema, registry=Registry())  # An empty registry fetches nothing.


def _prepare(schema: dict[str, Any], draft: Any) -> None:
    """Check all that validation can reach, and remove each `$schema`, at which the limits would be lost."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import specification_with

    _check_syntax(schema, draft)
    specification = specification_with(draft.META_SCHEMA["$schema"])
    registry: Registry[Any] = Registry()
    resolver = registry.resolver_with_root(specification.create_resource(schema))
    waiting = [(schema, resolver)]
    references: list[tuple[str, Any]] = []
    seen: set[int] = set()
    keywords: set[str] = set()
    while waiting or references:
        if not waiting:
            reference, resolver = references.pop()
            try:
                target = resolver.lookup(reference)
            except (Unresolvable, ValueError, TypeError, AttributeError):
                hint = "nothing is fetched, so put its target under `$defs`, and write #/$defs/NAME"
                raise ValueError(f"`$ref` {quoted(reference)} is not in this schema; {hint}") from None
            if id(target.contents) not in seen:
                _check_syntax(target.contents, draft)
            waiting.append((target.contents, target.resolver))
        part, resolver = waiting.pop()
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        part.pop("$schema", None)
        keywords.update(part)
        for pattern in (part.get("pattern", ""), *part.get("patternProperties", ())):
            try:
                compile_pattern(pattern)
            except ValueError as error:
                raise ValueError(f"pattern {quoted(pattern)}: {error}") from None
        references += [(str(part[key]), resolver) for key in ("$ref", "$dynamicRef") if key in part]
        for inner in _subschemas(part, specification):
            waiting.append((inner, resolver.in_subresource(specification.create_resource(inner))))
    _check_spelling(keywords, draft)
    if {"patternProperties", "unevaluatedProperties"} <= keywords:  # It would run the patterns unlimited.
        raise ValueError(
            "`unevaluatedProperties` cannot go with `patternProperties`; use `additionalProperties`"
        )


def _check_spelling(keywords: set[str], draft: Any) -> None:
    """An unknown keyword is legal and checks nothing, so a slip would let every text pass."""
    known = {name.lower(): name for name in draft.VALIDATORS}
    for unknown in sorted(keywords - draft.VALIDATORS.keys()):
        if meant := get_close_matches(unknown.lower(), known, n=1, cutoff=0.85):
            raise ValueError(f"unknown keyword {quoted(unknown)}; did you mean {quoted(known[meant[0]])}?")


def _subschemas(part: dict[str, Any], specification: Any) -> list[dict[str, Any]]:
    # The older drafts' `dependencies` mixes schemas with lists, and the library looks only at the first.
    dependencies = part.get("dependencies")
    found = [
        *specification.subresources_of(part),
        *(dependencies.values() if type(dependencies) is dict else ()),
    ]
    return [subschema for subschema in found if isinstance(subschema, dict)]


def _check_syntax(schema: Any, draft: Any) -> None:
    from jsonschema import SchemaError

    try:
        draft.check_schema(schema, format_checker=None)
    except SchemaError as error:
        raise ValueError(f"this is no JSON Schema: at {error.json_path}: {error.message[:200]}") from None


@cache
def _limited(draft: Any) -> Any:
    """The draft's validator, with every keyword held to the time limit."""
    from jsonschema import ValidationError, validators

    def matches(pattern: str, text: str) -> bool:
        return _time_limit.get().search(pattern, text) is not None

    def pattern(validator: Any, given: str, value: Any, schema: Any) -> Faults:
        if isinstance(value, str) and not matches(given, value):
            yield ValidationError(f"{value!r} does not match {given!r}")

    def pattern_properties(validator: Any, given: dict[str, Any], value: Any, schema: Any) -> Faults:
        for key in value if isinstance(value, dict) else ():
            for key_pattern, inner in given.items():
                if matches(key_pattern, key):
                    yield from validator.descend(value[key], inner, path=key, schema_path=key_pattern)

    def additional_properties(validator: Any, given: Any, value: Any, schema: Any) -> Faults:
        patterns = schema.get("patternProperties", ()) if isinstance(value, dict) else ()
        matched = {key: True for pattern in patterns for key in value if matches(pattern, key)}
        known = {"properties": schema.get("properties", {}) | matched}
        yield from draft.VALIDATORS["additionalProperties"](validator, given, value, known)

    def unique_items(validator: Any, given: bool, value: Any, schema: Any) -> Faults:
        # The library compares every pair of objects.
        if given and isinstance(value, list) and len(set(map(comparable, value))) < len(value):
            yield ValidationError(f"{value!r} has non-unique elements")

    def multiple_of(validator: Any, given: float, value: Any, schema: Any) -> Faults:
        # The library divides floats, by which 19.99 is no multiple of 0.01.
        is_infinite = isinstance(value, float) and not isfinite(value)
        if validator.is_type(value, "number") and (
            is_infinite or Fraction(str(value)) % Fraction(str(given))
        ):
            yield ValidationError(f"{value!r} is not a multiple of {given}")

    def timed(keyword: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            _time_limit.get().seconds_left()
            return keyword(*arguments)

        return run

    keywords = draft.VALIDATORS | {
        "pattern": pattern,
        "patternProperties": pattern_properties,
        "additionalProperties": additional_properties,
        "uniqueItems": unique_items,
        "multipleOf": multiple_of,
    }
    return validators.extend(draft, {name: timed(keyword) for name, keyword in keywords.items()})
