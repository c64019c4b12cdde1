"""Parsing YAML text into plain data, while remembering the line of each key."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import (
    AliasEvent,
    CollectionEndEvent,
    DocumentStartEvent,
    MappingStartEvent,
    ScalarEvent,
)

from judge_service.spec import Location

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 32

# We use the core types of YAML 1.2, whatever version the file asks for. So `no`, `1:30` and dates stay text.
_WORDS = {"null": None, "~": None, "": None, "true": True, "false": False}
_WHOLE = re.compile(r"[-+]?[0-9]{1,100}")
_DECIMAL = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+\.[0-9]*|[0-9]+(?=[eE]))(?:[eE][-+]?[0-9]+)?")
_HASH_IN_TEXT = re.compile(r" +#\d")
_LOOKALIKE = re.compile(r"^ *(?:[a-z_]+(?::[\u00a0\u3000]|\uff1a)|[\u00a0\u3000])", re.MULTILINE)
_HINTS = {
    "escape": "put text with a backslash in single quotes",
    r"'\t'": "indent with spaces, not tabs",
    "'`'": "remove a ``` fence, and put quotes round text that starts with `",
    "end of stream": "close the quote or the bracket that is left open",
    "special character": "remove the control character",
}


@dataclass(frozen=True)
class Problem:
    """One mistake in a rubric. The message says what is wrong, and how to fix it."""

    message: str
    field: str = ""
    line: int | None = None


@dataclass
class Document:
    """The data in a rubric's text, with the line of each key and any problems that were found.

    `readable` is false if a problem kept the text from being read at all. `refused` holds the locations whose
    value was rejected and left out. `bare` holds the locations, outside a sample, where no value was written.
    Those would otherwise silently get their default.
    """

    data: Any = None
    lines: dict[Location, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    readable: bool = True
    refused: set[Location] = field(default_factory=set)
    bare: set[Location] = field(default_factory=set)

    def line_of(self, location: Location) -> int | None:
        """The line of the deepest part of `location` that is in the text."""
        starts = (location[:length] for length in range(len(location), -1, -1))
        return next((self.lines[start] for start in starts if start in self.lines), None)

    def problem_at(self, location: Location, message: str, line: int | None = None) -> Problem:
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step!s:.80}" for step in location)
        return Problem(message, path.removeprefix("."), line or self.line_of(location))


class _TooDeepError(Exception):
    pass


def parse_document(text: str) -> Document:
    if len(text) > MAX_CHARACTERS:
        return _unreadable(f"the rubric is over {MAX_CHARACTERS:,} characters; shorten its examples", 1)
    text = text.removeprefix("\ufeff")
    try:
        return _Builder(text).build()
    except _TooDeepError as error:
        return _unreadable(f"this is nested more than {MAX_DEPTH} deep; flatten it", error.args[0])
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        if found := _LOOKALIKE.search(text):
            message = "this has a no-break or wide space, or a wide colon; type a plain one in its place"
            return _unreadable(message, text.count("\n", 0, found.start()) + 1)
        cause = str(getattr(error, "problem", None) or getattr(error, "reason", None) or error)
        usual = 'line keys up with spaces, and put quotes round text that holds ": " or starts with a symbol'
        hint = next((hint for sign, hint in _HINTS.items() if sign in cause), usual)
        return _unreadable(f"this is not YAML ({cause}); {hint}", _line_of_error(error, text))


def _unreadable(message: str, line: int) -> Document:
    return Document(problems=[Problem(message, line=line)], readable=False)


def _line_of_error(error: Exception, text: str) -> int:
    """Return the line to report for a YAML error.

    The parser notices an unclosed quote or bracket only some lines later, so for those we report the line
    where it opens.
    """
    context = getattr(error, "context", None) or ""
    left_open = "flow" in context or "simple key" in context or "while scanning a quoted" in context
    mark = getattr(error, "context_mark" if left_open else "problem_mark", None)
    return int(mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))) + 1


class _Builder:
    """Builds the data from the parser's events, so that aliases are never expanded and tags are never run."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._events: Iterator[Any] = YAML(typ="safe", pure=True).parse(text)
        self._document = Document(lines={(): 1})

    def build(self) -> Document:
        starts = (event for event in self._events if isinstance(event, DocumentStartEvent))
        if next(starts, None):
            self._document.data = self._value(next(self._events), ())
        for start in starts:
            if getattr(next(self._events), "value", None) != "":
                self._note(
                    (), 'a file holds one rubric; remove this "---", or move the rest to another', start
                )
                break
        return self._document

    def _value(self, event: Any, location: Location) -> Any:
        if len(location) > MAX_DEPTH:
            raise _TooDeepError(_line(event))
        if isinstance(event, AliasEvent):
            self._note(
                location, f"aliases such as *{event.anchor} are not allowed; write the value out", event
            )
            self._document.refused.add(location)
            return None
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            self._note(location, "YAML tags are not allowed; put quotes round text that starts with !", event)
            self._document.refused.add(location)
        if isinstance(event, ScalarEvent):
            return self._scalar(event, location)
        if isinstance(event, MappingStartEvent):
            return self._mapping(location)
        items: list[Any] = []
        for item in self._until_end():
            self._document.lines[(*location, len(items))] = _line(item)
            items.append(self._value(item, (*location, len(items))))
        return items

    def _mapping(self, location: Location) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._until_end():
            if not isinstance(event, ScalarEvent):
                self._note(location, "a key must be text; put quotes round it", event)
                self._skip(event, location)
                self._skip(next(self._events), location)
            elif (key := _text(event)) in mapping:
                first = self._document.lines[(*location, key)]
                self._note(
                    location, f'"{key[:80]}" is repeated from line {first}; remove or rename one', event
                )
                self._skip(next(self._events), location)
            else:
                self._document.lines[(*location, key)] = _line(event)
                mapping[key] = self._value(next(self._events), (*location, key))
        return mapping

    def _scalar(self, event: Any, location: Location) -> Any:
        text = _text(event)
        if event.style or event.tag:
            return text
        if not text and location and (location[0], *location[2:3]) != ("examples", "sample"):
            self._document.bare.add(location)
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        if _WHOLE.fullmatch(text):
            return int(text)
        if _DECIMAL.fullmatch(text):
            return float(text)
        if _HASH_IN_TEXT.match(self._text, event.end_mark.index):
            self._note(
                location, 'the text is cut off at " #", which starts a comment; put quotes round it', event
            )
        return text

    def _skip(self, event: Any, location: Location) -> None:
        kept, self._document = self._document, Document()
        self._value(event, (*location, 0))
        self._document = kept

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), CollectionEndEvent):
            yield event

    def _note(self, location: Location, message: str, event: Any) -> None:
        self._document.problems.append(self._document.problem_at(location, message, _line(event)))


def _text(event: Any) -> str:
    """Return a scalar's text.

    JSON writes an emoji as two escapes, which the parser does not combine, so they are joined here.
    """
    return str(event.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
