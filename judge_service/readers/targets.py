"""Targets as datasets write them: missing, or as numbers that stand for options."""

import re
from itertools import islice
from typing import Any, Literal, get_args

from judge_service.errors import InputError
from judge_service.readers.drafts import Drafts
from judge_service.readers.formats.document import HEAD_ROWS, Document
from judge_service.readers.layouts.base import Draft

Numbering = Literal["index", "position", "text"]

_MEANINGS: dict[Numbering, str] = {
    "index": "an index (0 is A)",
    "position": "a position (1 is A)",
    "text": "an option's text",
}
_NUMBER = re.compile(r"(\d{1,9})(?:\.0+)?")


def require_targets(drafts: Drafts, document: Document, is_dataset: bool) -> None:
    """One message for a file with no targets, rather than an error for each row."""
    if all(draft.get("target") is None for _, _, draft in drafts()):
        if all(draft.get("gap", [""])[0] == "bad_sample" for _, _, draft in drafts()):
            place, _, draft = next(drafts())
            raise InputError(f"{place}: {draft['gap'][1]}; no other row can be read either")
        cure = "" if is_dataset else "give the questions with --dataset FILE, or "
        raise InputError(
            f"{document.name} has no targets among {document.listed()}; "
            f"{cure}name their column with --map target=COLUMN"
        )


def renumber(target: Any, numbering: Numbering) -> Any:
    """The target as a sample has it, where an integer is an index and a string never is."""
    if numbering == "text" and isinstance(target, str):
        return target
    if isinstance(target, list):
        return [renumber(item, numbering) for item in target]
    if (number := _number(target)) is None:
        return str(target) if isinstance(target, int | float) else target
    if numbering == "position" and number == 0:
        raise InputError("the target is 0, but positions start at 1; check --number-targets")
    return str(number) if numbering == "text" else number - (numbering == "position")


def find_numbering(drafts: Drafts, name: str) -> tuple[Numbering, list[str]]:
    """The one meaning that fits a column of numbers, and notes. Among words, a number is a text too."""
    head = [_number(item) for _, _, draft in islice(drafts(), HEAD_ROWS) for item in _items(draft)]
    if head.count(None) >= len(head) / 2:
        return "text", []
    fitting: list[Numbering] = list(get_args(Numbering))
    for _, _, draft in drafts():
        for number in map(_number, _items(draft)):
            fitting = [
                each for each in fitting if number is None or _fits(each, number, draft.get("choices"))
            ]
    if not fitting:
        raise InputError(
            f"{name}: the targets are numbers that do not all name an option; use a rubric for short "
            "answers, such as math, or say what they are with --number-targets index, position or text"
        )
    meanings = " or ".join(_MEANINGS[each] for each in fitting)
    if len(fitting) > 1:
        flags = " or ".join(f"--number-targets {each}" for each in fitting)
        raise InputError(f"{name}: the targets are numbers, and each could be {meanings}; give {flags}")
    return fitting[0], [f"Each target was read as {meanings}; if that is wrong, give --number-targets."]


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
