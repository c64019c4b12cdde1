"""YAML text to plain data, remembering the line of each key."""

from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 32

Location = tuple[str | int, ...]

_TAG = "tag:yaml.org,2002:"
_TYPED = {_TAG + name for name in ("null", "bool", "int", "float")}


@dataclass(frozen=True)
class Problem:
    """One mistake in a rubric. The message says what is wrong, and the cure."""

    message: str
    field: str = ""
    line: int | None = None


@dataclass
class Document:
    """`readable` is false where a problem kept the text from being read at all."""

    data: Any = None
    lines: dict[Location, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    readable: bool = True

    def line_of(self, location: Location) -> int | None:
        """The line of the deepest part of `location` that is in the text."""
        starts = (location[:length] for length in range(len(location), -1, -1))
        return next((self.lines[start] for start in starts if start in self.lines), None)


def parse_document(text: str) -> Document:
    try:
        if problem := _refusal(text):
            return Document(problems=[problem], readable=False)
        yaml = YAML(typ="safe", pure=True)
        document = Document(lines={(): 1})
        if root := yaml.compose(text):
            document.data = _build(root, (), document, yaml)
    except (YAMLError, ValueError, KeyError, AssertionError) as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", None) or error
        cure = 'indent with spaces, and put quotes round text that holds ": " or starts with a symbol'
        problem = Problem(f"this is not YAML ({cause}); {cure}", line=mark.line + 1 if mark else 1)
        return Document(problems=[problem], readable=False)
    return document


def _refusal(text: str) -> Problem | None:
    """What must be refused before anything is built, since building it could take all memory."""
    if len(text) > MAX_CHARACTERS:
        return Problem(f"the rubric is over {MAX_CHARACTERS:,} characters; shorten its examples", line=1)
    depth = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        line = event.start_mark.line + 1
        if isinstance(event, AliasEvent):
            return Problem(f"aliases such as *{event.anchor} are not allowed; write the value out", line=line)
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
        if depth > MAX_DEPTH:
            return Problem(f"this is nested more than {MAX_DEPTH} deep; flatten it", line=line)
    return None


def _build(node: Node, location: Location, document: Document, yaml: YAML) -> Any:
    if isinstance(node, SequenceNode):
        for index, item in enumerate(node.value):
            document.lines[(*location, index)] = item.start_mark.line + 1
        return [_build(item, (*location, index), document, yaml) for index, item in enumerate(node.value)]
    if isinstance(node, MappingNode):
        return _build_mapping(node, location, document, yaml)
    if node.tag in _TYPED:
        return yaml.constructor.construct_object(node)
    if not str(node.tag).startswith(_TAG) or "python/" in str(node.tag):
        message = f"tags such as {node.tag} are not allowed; remove it, or put quotes round the text"
        document.problems.append(Problem(message, line=node.start_mark.line + 1))
    return node.value  # a date stays text


def _build_mapping(node: MappingNode, location: Location, document: Document, yaml: YAML) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key_node, value_node in node.value:
        key, line = key_node.value, key_node.start_mark.line + 1
        if not isinstance(key, str):
            document.problems.append(Problem("a key must be text; put quotes round it", line=line))
        elif key in mapping:
            message = (
                f'"{key}" is repeated from line {document.lines[(*location, key)]}; remove or rename one'
            )
            document.problems.append(Problem(message, ".".join(map(str, location)), line))
        else:
            document.lines[(*location, key)] = line
            mapping[key] = _build(value_node, (*location, key), document, yaml)
    return mapping
