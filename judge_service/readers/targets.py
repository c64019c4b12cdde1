"""Checking that a file has targets, and reading those that are numbers which stand for options."""

import re
from itertools import islice
from typing import Any, Literal, get_args

from judge_service.errors import InputError
from judge_service.readers.drafts import Drafts
from judge_service.readers.file_rows import HEAD_ROWS, Document, Note
from judge_service.readers.layouts.layout import Draft, Layout, any_of
from judge_service.sample import Alternatives

Numbering = Literal["index", "position", "text"]

_MEANINGS: dict[Numbering, str] = {
    "index": "an index (0 is A)",
    "position": "a position (1 is A)",
    "text": "an option's text",
}
_NUMBER = re.compile(r"(\d{1,9})(?:\.0+)?")
_LETTER = re.compile(r"\b[A-H]\b")
_LAST_LABEL = re.compile(r"(?<![^\s(*:])[a-h1-9]$")
_FEW_QUESTIONS = 4  # Among so few, it is no surprise if the first option is never right.


def require_targets(drafts: Drafts, document: Document, is_dataset: bool) -> None:
    """Refuse a file that has no targets, so that users get one message and not an error for each row."""
    if all(draft.get("target") is None for _, _, draft in drafts()):
        if all(draft.get("gap", [""])[0] == "bad_sample" for _, _, draft in drafts()):
            location, _, draft = next(drafts())
            raise InputError(f"{location}: {draft['gap'][1]}", "no other row can be read either")
        hint = "" if is_dataset else "give the questions with {dataset=FILE}, or "
        raise InputError(
            f"{document.name} has no targets among {document.listed()}",
            hint + "name their column with {map=target=COLUMN}",
        )


def mark_alternatives(draft: Draft) -> None:
    """Say in the metadata that a list of numbers holds alternatives. It would otherwise be one answer."""
    target = draft.get("target")
    if isinstance(target, Alternatives) and any(isinstance(item, int | float) for item in target):
        any_of(draft)


def renumber(target: Any, numbering: Numbering) -> Any:
    """The target as a sample has it, where an integer is an index and a string never is."""
    if numbering == "text" and isinstance(target, str):
        return target
    if isinstance(target, list):
        return [renumber(item, numbering) for item in target]
    if (number := _number(target)) is None:
        return str(target) if isinstance(target, int | float) else target
    if numbering == "position" and number == 0:
        raise InputError("the target is 0, but positions start at 1", "read the targets as indexes")
    return str(number) if numbering == "text" else number - (numbering == "position")


def has_ambiguous_numbers(drafts: Drafts, layout: Layout) -> bool:
    """Whether the meaning of numeric targets has to be found from the file, or asked for."""
    return layout.ambiguous_numbers or (layout.indexes_by_default and _may_count_from_one(drafts))


def find_numbering(drafts: Drafts, name: str) -> tuple[Numbering, list[Note]]:
    """The one meaning that fits a column of numeric targets, and a note that names it.

    Where most targets are words, a number is an option's text too.
    """
    head = [_number(item) for _, _, draft in islice(drafts(), HEAD_ROWS) for item in _items(draft)]
    if head.count(None) >= len(head) / 2:
        return "text", []
    fitting: list[Numbering] = list(get_args(Numbering))
    for _, _, draft in drafts():
        for number in map(_number, _items(draft)):
            fitting = [
                meaning
                for meaning in fitting
                if number is None or _fits(meaning, number, draft.get("choices"))
            ]
    if not fitting:
        raise InputError(
            f"{name}: the targets are numbers that do not all name an option",
            "use a rubric for short answers, such as math, "
            "or say what they are with {number_targets=index}, position or text",
        )
    meanings = " or ".join(_MEANINGS[meaning] for meaning in fitting)
    if len(fitting) > 1:
        hint = "give " + " or ".join(f"{{number_targets={meaning}}}" for meaning in fitting)
        raise InputError(f"{name}: the targets are numbers, and each could be {meanings}", hint)
    return fitting[0], [
        Note(f"Each target was read as {meanings}", "if that is wrong, give {number_targets}")
    ]


def _may_count_from_one(drafts: Drafts) -> bool:
    """Whether samples, whose integer targets should be indexes, seem to give positions.

    Then no target is 0. That also happens by chance in a small file, so the replies are consulted, though
    only to decide whether to ask: the option that each names is compared with both meanings of its target.
    """
    rows = as_index = as_position = beyond_options = 0
    questions = set()
    for _, index, draft in drafts():
        if not (items := _items(draft)):
            continue
        choices = draft.get("choices")
        numbers = [
            number for item in items if (number := _number(item)) and _fits("position", number, choices)
        ]
        is_text = isinstance(items[0], str) and numbers and _fits("text", numbers[0], choices)
        if len(numbers) < len(items) or is_text:
            return False
        rows += 1
        questions.add(str(draft.get("id") or index))
        beyond_options += isinstance(items[0], str) or not _fits("index", max(numbers), choices)
        if (chosen := _seeming_choice(str(draft.get("output"))[-200:], choices)) is not None:
            as_index += chosen in numbers
            as_position += chosen + 1 in numbers
    if len(questions) < 2 or as_index > rows / 2:
        return False
    return beyond_options > 0 or len(questions) > _FEW_QUESTIONS or as_position > max(as_index, 1)


def _seeming_choice(ending: str, choices: Any) -> int | None:
    """The index of the option that a reply's ending names, by its letter, its text or its position."""
    if letters := _LETTER.findall(ending):
        return ord(letters[-1]) - ord("A")
    ending = ending.casefold().rstrip(" \n.!*)")
    for index, option in enumerate(choices if isinstance(choices, list) else []):
        if (text := str(option).casefold().strip(" .")) and f" {ending}".endswith(f" {text}"):
            return index
    if not (label := _LAST_LABEL.search(ending)):
        return None
    return int(label[0]) - 1 if label[0].isdecimal() else ord(label[0]) - ord("a")


def _fits(numbering: Numbering, number: int, choices: Any) -> bool:
    options = choices if isinstance(choices, list) else []
    if numbering == "text":
        return any(str(option).strip() == str(number) for option in options)
    return 0 <= number - (numbering == "position") < (len(options) or 26)


def _items(draft: Draft) -> list[Any]:
    target = draft.get("target")
    return target if isinstance(target, list) else [] if target is None else [target]


def _number(target: Any) -> int | None:
    match = _NUMBER.fullmatch(str(target).strip()) if isinstance(target, str | int | float) else None
    return int(match[1]) if match else None
