"""Finding JSON objects in a model's text, allowing for the mistakes that models make."""

import json
import re
from collections.abc import Iterator
from typing import Any

from judge_service.sample import SURROGATE

MAX_OBJECTS = 200
# An object that is never closed is read to the end of the text, and so is each object inside it. This limits
# how much of the text is read again.
MAX_REREAD = 50_000  # characters

_START = re.compile(r'\{\s*"')
_STRING_OR_COMMA = re.compile(r'"(?:[^"\\]|\\.)*+"|,(?=\s*[}\]])', re.DOTALL)
_ESCAPE = re.compile(r'\\(u[0-9a-fA-F]{4}|["\\/bfnrt])?')
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}]', re.DOTALL)
# JSON reads the start of \frac, \times or \neq as a control character.
_EATEN_COMMAND = re.compile(
    r"[\f\b](?=[a-z])|\t(?=(?:imes|ext[a-z]{0,2}|heta|anh?|au|o|frac|ilde|riangle)(?![a-z]))"
    r"|\r(?=(?:ight|ightarrow|ho|angle|floor|ceil)(?![a-z]))|\n(?=(?:eq|abla|otin|mid)(?![a-z]))"
)


class Conflict:
    """Takes the place of the value when an object has the same key twice with different values."""


def find_objects(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the source text and the value of each outermost object that can be parsed."""
    position, unread = 0, len(text) + MAX_REREAD
    for _ in range(MAX_OBJECTS):
        if unread <= 0 or (start := _START.search(text, position)) is None:
            return
        source = text[start.start() : _end(text, start.start())]
        unread -= len(source)
        found = _parse(source)
        if found is None:
            found = _parse(_STRING_OR_COMMA.sub(_repair, source))
        if found is not None:
            yield source, found
        position = start.end() if found is None else start.start() + len(source)


def restore(text: str) -> str:
    """Repair the LaTeX commands that JSON decoding has damaged in a string.

    Lone surrogates are replaced too, so that the string can be saved.
    """
    return SURROGATE.sub("\ufffd", _EATEN_COMMAND.sub(lambda eaten: json.dumps(eaten[0])[1:-1], text))


def _end(text: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            return token.end()
    return len(text)


def _parse(source: str) -> dict[str, Any] | None:
    try:
        found: dict[str, Any] = json.loads(source, strict=False, object_pairs_hook=_pairs)
    except (ValueError, RecursionError):
        return None
    return found


def _pairs(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        found[key] = Conflict() if key in found and found[key] != value else value
    return found


def _repair(token: re.Match[str]) -> str:
    """Drop a trailing comma, or escape each backslash in a string that does not start a valid escape."""
    return "" if token[0] == "," else _ESCAPE.sub(lambda escape: escape[0] if escape[1] else r"\\", token[0])
