"""Changing a rubric's text in one place, so that its comments and layout stay as they were written."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from textwrap import indent
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode
from ruamel.yaml.scalarstring import walk_tree

from judge_service.errors import InputError
from judge_service.rubric import parse_rubric
from judge_service.rubric.document import parse_document

# JSON may hold these as they are, where YAML refuses them or reads a line break.
_ONLY_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


@dataclass(frozen=True)
class ValueSpan:
    """To set the value, put `before`, the value and `after` in place of code points `start` to `end`."""

    start: int
    end: int
    before: str = ""
    after: str = ""


@dataclass(frozen=True)
class YamlMapping:
    """A mapping in a valid rubric's text. It locates values, so that an edit leaves the rest as written."""

    text: str
    node: Any

    @classmethod
    def of(cls, text: str) -> "YamlMapping":
        return cls(text, next(YAML(typ="safe", pure=True).compose_all(text)))

    def child(self, key: str) -> "YamlMapping":
        return YamlMapping(self.text, self._value(key))

    def children(self) -> list["YamlMapping"]:
        return [YamlMapping(self.text, value) for _, value in self.node.value]

    def span(self, key: str) -> ValueSpan:
        """Locate a key's value. A missing key is inserted before the first key, in that key's style."""
        if value := self._value(key):
            start, end = value.start_mark.index, value.end_mark.index
            return ValueSpan(start, start + len(self.text[start:end].rstrip()))
        if not self.node.value:  # The key goes between the braces of `{}`.
            inside = self.node.end_mark.index - 1
            return ValueSpan(inside, inside, f'"{key}": ')
        first = self.node.value[0][0]
        quote = '"' if first.style == '"' else ""
        after = ", " if self.node.flow_style else "\n" + " " * first.start_mark.column
        return ValueSpan(first.start_mark.index, first.start_mark.index, f"{quote}{key}{quote}: ", after)

    def _value(self, key: str) -> Any:
        return next((value for name, value in self.node.value if name.value == key), None)


def append_item(text: str, path: Sequence[str], item: dict[str, Any]) -> str:
    """Add an item to a list in a rubric, and the list itself if it is missing.

    Args:
        text: The rubric.
        path: The keys that lead to the list, such as `["examples"]`.
        item: What to add. If the list has it already, the text is returned as it is.

    Raises:
        InputError: If the rubric is not valid, lacks the path, or would not be valid with the item.
    """
    if "\r\n" in text:
        return append_item(text.replace("\r\n", "\n"), path, item).replace("\n", "\r\n")
    parse_rubric(text)
    *parents, key = path
    expected = holder = parse_document(text).data
    mapping = YamlMapping.of(text)
    for parent in parents:
        if parent not in holder:
            raise InputError(
                f'the rubric no longer has "{".".join(parents)}"', "score again, and review that run"
            )
        holder, mapping = holder[parent], mapping.child(parent)
    if item in holder.setdefault(key, []):
        return text
    holder[key].append(item)
    for offset, added in _insertions(mapping, key, item):
        edited = text[:offset] + added + text[offset:]
        document = parse_document(edited)
        if document.data == expected and not document.problems:
            parse_rubric(edited, "the rubric with this added")
            return edited
    raise InputError(f"`{key}` cannot be added to without changing the text around it", "add this by hand")


def set_text(text: str, path: Sequence[str], value: str) -> str:
    """Set a key of a valid rubric to a text, as a block of lines where the layout allows one.

    Raises:
        InputError: If the rubric would not be valid with it.
    """
    if "\r\n" in text:
        return set_text(text.replace("\r\n", "\n"), path, value).replace("\n", "\r\n")
    *parents, key = path
    expected = holder = parse_document(text).data
    mapping = YamlMapping.of(text)
    for parent in parents:
        holder, mapping = holder[parent], mapping.child(parent)
    holder[key] = value
    span, margin = mapping.span(key), " " * (mapping.node.value[0][0].start_mark.column + 2)
    # A comment on the old value's first line, or after its last, goes on the first line of the block.
    header = re.match(r"[|>][-+\d]*([ \t]+#.*)", text[span.start : span.end])
    rest = text[span.end :]
    trailing = None if span.before or span.after or header else re.match(r"[ \t]+#.*", rest)
    comment = header[1] if header else trailing[0] if trailing else ""
    block = f"|-{comment}\n{indent(value, margin)}", rest[trailing.end() :] if trailing else rest
    for written, following in (block, (_as_flow(value), rest)):
        edited = text[: span.start] + span.before + written + span.after + following
        document = parse_document(edited)
        if document.data == expected and not document.problems:
            parse_rubric(edited, "the rubric with this text")
            return edited
    raise InputError(
        f"`{key}` cannot be set without changing the text around it", "write it on a line of its own"
    )


def _insertions(mapping: YamlMapping, key: str, item: dict[str, Any]) -> Iterator[tuple[int, str]]:
    """Offsets and texts that should add the item, the easiest to read first."""
    items, flow = mapping.child(key).node, _as_flow(item)
    if items is None and mapping.node.flow_style:
        yield mapping.node.value[-1][1].end_mark.index, f', "{key}": [{flow}]'
    elif items is not None and items.flow_style:
        last = items.value[-1].end_mark.index if items.value else None
        yield (last, f", {flow}") if last else (items.end_mark.index - 1, flow)
    else:
        margin = " " * (items.start_mark if items else mapping.node.value[0][0].start_mark).column
        end = _line_end(mapping.text, items or mapping.node)
        for entry in (_as_block(item), f"- {flow}"):
            yield end, "\n" + indent(entry if items else f"{key}:\n{indent(entry, '  ')}", margin)


def _line_end(text: str, node: Any) -> int:
    """The end of the last line of a block, before any comments that lead to the next key."""
    while not (isinstance(node, ScalarNode) or node.flow_style):
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    end = len(text[: node.end_mark.index].rstrip())
    return len(text) if (found := text.find("\n", end)) < 0 else found


def _as_flow(item: object) -> str:
    return _ONLY_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(item, ensure_ascii=False))


def _as_block(item: dict[str, Any]) -> str:
    yaml, written, entry = YAML(pure=True), StringIO(), json.loads(json.dumps([item]))
    yaml.width = 2**20
    walk_tree(entry)  # Text with several lines is written as a literal block.
    yaml.dump(entry, written)
    return written.getvalue().removesuffix("\n")
