"""Read a Python or JSON value, or a grid, just as the reply wrote it.

The search for an answer trims punctuation and spaces, stops at a sentence's end and passes over
placeholders. All of those may be part of a value, so the answer is read again where it was found.
"""

import json
import re
from collections import deque
from contextlib import suppress
from dataclasses import replace

from judge_service.graders.answer.comparison import MAX_VALUE_LENGTH
from judge_service.graders.answer.finding import FinalAnswer
from judge_service.graders.answer.grids import is_grid, is_row
from judge_service.graders.answer.literals import read_literal, value_end
from judge_service.graders.answer.programs import MARKED_RULES, predicted_value
from judge_service.graders.answer.words import pattern
from judge_service.reading.reply import Reply
from judge_service.reading.substance import substance_of

_FIELD = re.compile(r'[{,]\s*+"answer":\s?')
_JSON_STRING = re.compile(
    r'(?s)"((?:[^"\\]|\\.)*+)"(?=\s*+(?:,\s*+"[^"\n]*"\s*+:|,?\s*+\}[\s`]*+(?:\Z|\w)|\Z))'
)
_OPENS_STRING = re.compile(r'":\s*"\Z')
_ESCAPE = re.compile(r'(?:\\u[0-9a-fA-F]{4})+|\\["\\/bfnrt]')
_OBJECT_END = re.compile(r"(?s)(.*?),?\s*+\}[\s`]*+\Z")
_NOTHING_MORE = re.compile(r"[\s,}`]*")
_FENCE = re.compile(r"\A```\w*\n")
_LEAD_IN = re.compile(r"(?<![^\n])[^\n]*[^\W\d][* ]*+[:：][* \r]*+\n\s*+(?:```\w*+\s*+)?")
_NOT_CLAIMED = re.compile(pattern("or", "doubts", "negations", "suppositions"))
_NAMES_A_RESULT = re.compile(pattern("program_results", "labels"))
_LINE_END = re.compile(r"[ \t.。*`]*+(?:[\r\n]|\Z)")


def as_written(found: FinalAnswer | None, source: Reply, question: str) -> FinalAnswer | None:
    """The answer, with every character that the reply gave it."""
    output = source.output
    reply, offset = substance_of(source)
    if fields := list(_FIELD.finditer(reply)):
        label = offset + fields[-1].end()
        if field := _json_field(output, label):
            is_last = _NOTHING_MORE.fullmatch(reply, min(field.span[1] + 1 - offset, len(reply)))
            if (label <= found.span[0] <= field.span[1]) if found else is_last:
                return field
    whole = _FENCE.sub("", reply.strip()).strip("` \r\n")
    if not fields and (is_grid(whole) or (value_end(whole) == len(whole) and read_literal(whole))):
        start = offset + reply.find(whole)
        return FinalAnswer(output[start : start + len(whole)], "bare", (start, start + len(whole)))
    if not fields and (predicted := predicted_value(found, source, question)):
        return predicted
    if (not found or found.rule not in MARKED_RULES) and (span := _closing_block(reply)):
        start, end = offset + span[0], offset + span[1]
        return FinalAnswer(output[start:end], "conclusion", (start, end))
    if not found:
        return None
    span = _grid_span(output, found) or _value_span(output, found)
    return replace(found, text=output[slice(*span)], span=span) if span else found


def _closing_block(reply: str) -> tuple[int, int] | None:
    """The grid or the value on which the reply ends, after a line such as "The output grid is:"."""
    lead_ins = deque(_LEAD_IN.finditer(reply), 1)
    if not lead_ins or _NOT_CLAIMED.search(lead_ins[0][0]) or not _NAMES_A_RESULT.search(lead_ins[0][0]):
        return None
    start = lead_ins[0].end()
    block = reply[start:].rstrip("` \r\n")
    is_value = value_end(block) == len(block) and read_literal(block)
    return (start, start + len(block)) if is_value or is_grid(block) else None


def is_json_list(found: FinalAnswer, output: str) -> bool:
    """Whether the answer is a list in a JSON field. Elsewhere, `[6]` may only fill in `[your answer]`."""
    start = found.span[0]
    return found.text.startswith("[") and output[max(0, start - 8) : start].rstrip('" ').endswith('":')


def is_json_string(found: FinalAnswer, output: str) -> bool:
    """Whether the answer is the content of a string in a JSON field."""
    start = found.span[0]
    return bool(_OPENS_STRING.search(output, max(0, start - 20), start))


def _json_field(output: str, label_end: int) -> FinalAnswer | None:
    """A JSON field's value. Models often leave quotes unescaped or write Python, so no parser is used."""
    text = output[label_end : label_end + MAX_VALUE_LENGTH]
    start = label_end + len(text) - len(text := text.lstrip())
    if string := _JSON_STRING.match(text):
        content = _ESCAPE.sub(_unescaped, string[1])
        if not content.strip():  # Without its quotes, this could not be told from no answer.
            return FinalAnswer(string[0], "label", (start, start + string.end()))
        return FinalAnswer(content, "label", (start + 1, start + string.end(1)))
    if not text.startswith('"') and (end := value_end(text)):
        is_whole = text[end:].lstrip()[:1] in ("", ",", "}")
        return FinalAnswer(text[:end], "label", (start, start + end)) if is_whole else None
    if (
        (rest := _OBJECT_END.match(text))
        and rest[1]
        and "\n" not in rest[1]
        and rest[1][0] == rest[1][-1] == '"'
    ):
        return FinalAnswer(rest[1][1:-1], "label", (start + 1, start + rest.end(1) - 1))
    return None


def _unescaped(escape: re.Match[str]) -> str:
    # Half of a surrogate pair could not be saved, so its escape stays.
    with suppress(UnicodeEncodeError):
        return str(json.loads(f'"{escape[0]}"')).encode().decode()
    return escape[0]


def _value_span(output: str, found: FinalAnswer) -> tuple[int, int] | None:
    """The whole of a value that the search cut short, at a line break or at a full stop in a string."""
    start = found.span[0]
    text = output[start : start + MAX_VALUE_LENGTH]
    end = value_end(text)
    is_longer = end and start + end > found.span[1] and _LINE_END.match(text, end)
    return (start, start + end) if end and is_longer else None


def _grid_span(output: str, found: FinalAnswer) -> tuple[int, int] | None:
    """The whole of a grid, whose first and last cells may be marks that the search trims."""
    start, end = found.span
    while start and output[start - 1] in "* " and found.rule != "phrase":
        start -= 1
    if output.startswith("**", start) and output[start + 2 : start + 3].isalnum():  # This is bold type.
        start += 2
    text = output[start : start + MAX_VALUE_LENGTH]
    length = 0
    for line in re.split(r"</answer>|\n```", text)[0].splitlines(keepends=True):
        if not is_row(line):
            break
        length += len(line)
    grid = text[:length].rstrip()
    is_whole = start + len(grid) >= end and is_grid(grid)
    return (start + len(grid) - len(grid.lstrip()), start + len(grid)) if is_whole else None
