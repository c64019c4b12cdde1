"""Noticing that a table's outputs are only the answers that its publisher took from whole replies."""

import json
import re
from collections.abc import Mapping
from typing import Any

from judge_service.errors import InputError
from judge_service.graders.answer.solution import final_answer
from judge_service.readers.column_names import FIELD_NAMES, map_hint, normalize_name
from judge_service.readers.file_rows import Record
from judge_service.readers.layouts.cells import as_replies
from judge_service.readers.layouts.chat_replies import read_replies
from judge_service.readers.layouts.plain_tables import Table
from judge_service.readers.layouts.verdict_columns import verdict_of

_LIKE_AN_EXTRACT = re.compile("pred|answer|tahmin|cevab|答案")
_LIKE_A_WHOLE_REPLY = re.compile("(?i:(?<![a-z])(?:full|raw|whole|unparsed))|Full|Raw")
_LIKE_A_SOLUTION = re.compile("solution|explanation")
# Publishers write these where their patterns found no answer.
_UNREAD: tuple[list[str], ...] = ([], ["none"], ["null"], ["nan"], ["invalid"], ["N", "A"], ["n", "a"])
# These hold the task, the dataset's own solution or a review, and any of them may mention the answer.
_NOT_A_REPLY = re.compile(
    "prompt|question|instruction|input|query|context|passage|document|article|source|option|choice"
    "|gold|reference|truth|target|expected|judge|grade|feedback|critique|review"
)
_WORD = re.compile(r"[\u4e00-\u9fff]|\d+|[^\W\d_\u4e00-\u9fff]+")
_ENDING = 200  # A reply gives its answer within this many characters of its end.
_NEARLY_ALL = 0.9
_SHORT_WORDS, _LONG_WORDS = 5, 25


def refuse_extract(table: Table, mapping: Mapping[str, str]) -> None:
    """Raise `InputError` if another column seems to hold the replies that the outputs were taken from.

    That column is never scored unasked: it might be the dataset's worked solution, which is always right.
    """
    output, target = table.found["output"], table.found.get("target")
    taken = {*table.options, *mapping.values(), *(set(table.found.values()) - {target})}
    for column in table.document.columns:
        name = normalize_name(column)
        is_candidate = _LIKE_AN_EXTRACT.search(normalize_name(output)) or _LIKE_A_WHOLE_REPLY.search(column)
        is_key = any(name in rank for rank in FIELD_NAMES["target"][:2]) or _NOT_A_REPLY.search(name)
        if is_candidate and column not in taken and not is_key and _holds_replies(table, column):
            hint = map_hint("output", [column])
            if column == target:
                hint += ", with the targets in {dataset=FILE} or another column"
            raise InputError(
                f'{table.document.name}: "{output}" seems to hold only the answers that were taken from '
                f'the replies in "{column}"',
                f"to score the replies, {hint}; otherwise {map_hint('output', [output])}",
            )


def _holds_replies(table: Table, column: str) -> bool:
    """Whether the column's texts end with the outputs, and do so even where the outputs are wrong."""
    is_target = column == table.found.get("target")
    filled = [row for row in table.document.head if row.get(column)]
    rows = [row for row in filled if _words(table.output(row)) not in _UNREAD]
    if is_target and any("####" in str(row[column]) for row in rows):  # GSM8K ends its solutions so.
        return False
    ending = [_ends_with(_text(row[column]), table.output(row)) for row in rows]
    wrong = [ends for row, ends in zip(rows, ending, strict=True) if _is_wrong(table, row, column)]
    if wrong:
        return sum(ending) >= len(rows) / 2 and sum(wrong) > len(wrong) / 2
    # These are the dataset's own, unless a wrong answer or one that went unread suggests otherwise.
    if _LIKE_A_SOLUTION.search(normalize_name(column)) and (is_target or len(rows) == len(filled)):
        return False
    # A publisher's patterns may misread many replies, but a word is seldom compared with a page of prose.
    dwarfed = (_dwarfs(_text(row[column]), table.output(row)) for row in rows)
    if is_target and rows and sum(dwarfed) >= len(rows) * _NEARLY_ALL:
        return True
    return bool(rows) and sum(ending) >= len(rows) * (_NEARLY_ALL if is_target else 0.5)


def _is_wrong(table: Table, row: Record, column: str) -> bool:
    if table.verdict_column:
        return bool(verdict_of(row.get(table.verdict_column)) == 0)
    target = table.found.get("target", column)
    return target != column and _words(table.cell(row, target)) != _words(table.output(row))


def _text(cell: Any) -> str:
    """A cell as text, where it may also be a message or an API's response."""
    try:
        return str(read_replies(as_replies(cell))[0].get("output") or "")
    except (LookupError, TypeError, AttributeError, ValueError):
        return ""


def _ends_with(reply: str, extract: Any) -> bool:
    answer, whole = _words(extract), _words(reply)
    is_longer = len(whole) > len(answer) + 2
    return is_longer and f" {' '.join(answer)} " in f" {' '.join(_words(reply[-_ENDING:]))} "


def _dwarfs(text: str, extract: Any) -> bool:
    """Whether a short output stands beside a long text in which no answer is marked."""
    is_long = len(_words(text)) >= _LONG_WORDS and final_answer(text) == text
    return is_long and len(_words(extract)) <= _SHORT_WORDS


def _words(value: Any) -> list[str]:
    """A value's words and numbers. A lone letter keeps its case, since the option A is not the article."""
    if value is None:
        return []
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    words = _WORD.findall(re.sub(r"(?<=\d)\.0+\b", "", text))
    return [word.casefold() if len(word) > 1 else word for word in words]
