"""Targets as datasets write them: worked solutions, and numbers that stand for options."""

import re
from collections.abc import Iterable
from typing import Any, Literal, get_args

from judge_service.errors import InputError
from judge_service.readers.layouts.base import Draft

Numbering = Literal["index", "position", "text"]

MEANINGS: dict[Numbering, str] = {
    "index": "an index (0 is A)",
    "position": "a position (1 is A)",
    "text": "an option's text",
}
_LAST_LINE = re.compile(r"(?:^|\s)#### *([^\n#]{1,100})\Z")
_NUMBER = re.compile(r"(\d{1,9})(?:\.0+)?")
_BRACE = re.compile(r"\\.|[{}]")
_WORD = re.compile(r"(?<![\\A-Za-z])[A-Za-z]{2,} |[\u4e00-\u9fff]{2}")


def final_answer(target: str) -> str:
    """The answer that ends a worked solution, after `####` or in its one box; else the whole target."""
    if "####" in target and (match := _LAST_LINE.search(target.rstrip()[-200:])):
        return match[1].strip()
    before, box, rest = target.rpartition("\\boxed{")
    if box and box not in before and _WORD.search(before):
        depth = 1
        for brace in _BRACE.finditer(rest):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if depth == 0:
                return rest[: brace.start()]
    return target


def number_in(target: Any) -> int | None:
    if isinstance(target, list):
        return number_in(target[0]) if target else None
    match = _NUMBER.fullmatch(str(target).strip())
    return int(match[1]) if match else None


def renumber(target: Any, numbering: Numbering) -> Any:
    """The target as a sample has it, where an integer is an index and a string never is."""
    if isinstance(target, list):
        return [renumber(item, numbering) for item in target]
    if (number := number_in(target)) is None or (numbering == "text" and isinstance(target, str)):
        return target
    if numbering == "position" and number == 0:
        raise InputError("the target is 0, but positions start at 1; check --number-targets")
    return str(number) if numbering == "text" else number - (numbering == "position")


def find_numbering(drafts: Iterable[Draft], name: str) -> Numbering:
    """The one meaning that fits every number among the targets."""
    fitting: list[Numbering] = list(get_args(Numbering))
    for draft in drafts:
        target, choices = draft.get("target"), draft.get("choices")
        options = [str(option).strip() for option in choices] if isinstance(choices, list) else []
        for item in target if isinstance(target, list) else [target]:
            if (number := number_in(item)) is not None:
                count = len(options) or 26
                fits = {
                    "index": number < count,
                    "position": 0 < number <= count,
                    "text": str(number) in options,
                }
                fitting = [numbering for numbering in fitting if fits[numbering]]
    if len(fitting) == 1:
        return fitting[0]
    if not fitting:
        raise InputError(
            f"{name}: the targets are numbers that do not all name an option; use a rubric for short answers, "
            "such as math, or say what they are with --number-targets index, position or text"
        )
    raise InputError(
        f"{name}: the targets are numbers, and each could be {' or '.join(map(MEANINGS.__getitem__, fitting))}; "
        f"say which with --number-targets {' or '.join(fitting)}"
    )
