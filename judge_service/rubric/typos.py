"""Finding the line that has a missing space, a missing colon or a wrong indent.

The YAML parser reads past these typos, and fails at a later line that is correct. So we try small repairs on
the nearby lines, and report the one that helps most.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from judge_service.rubric.document import Problem

MAX_CHARACTERS = 50_000  # Each repair reads the whole text again.

_NO_SPACE = re.compile(r"(?:^[ -]*|[{,] *)([\w.-]+):(?=[^\s/])")
_NO_COLON = re.compile(r"(?:^[ -]*|[{,] *)(\w[\w.-]*)(?=$| +[^ :])")
_MAX_REPAIRS_A_LINE = 5
_MAX_PROBLEMS = 4


class Reading(NamedTuple):
    """A text's problems, in order of line, and whether it is YAML at all."""

    problems: list[Problem]
    readable: bool


def find_typo(text: str, found: Reading, read: Callable[[str], Reading]) -> Problem | None:
    """Return the typo that caused the problems `found` in the text, if repairing one line reveals it."""
    lines = text.replace("\r\n", "\n").split("\n")
    failed = [min(problem.line, len(lines)) for problem in found.problems if problem.line]
    # A single typo causes only a few problems, so do not search if there are many.
    if len(text) > MAX_CHARACTERS or not 0 < len(failed) <= _MAX_PROBLEMS:
        return None
    helpful = []
    for index, line, message in dict.fromkeys(repair for at in failed for repair in _repairs(lines, at - 1)):
        repaired = [*lines[:index], line, *lines[index + 1 :]]
        problems, readable = read("\n".join(repaired))
        # Text that was already valid YAML may mean what it says, so a repair of it counts only if it leaves
        # no problems at all.
        if problems and (found.readable or any(problem.line == index + 1 for problem in problems)):
            continue
        if readable or (problems[0].line or 0) > failed[0] + 1:
            remaining = len(problems) if readable else -(problems[0].line or 0)
            indents = len(set(map(_indent, filter(_has_content, repaired))))
            helpful.append(((not readable, remaining, indents), Problem(message, line=index + 1)))
    return min(helpful, key=lambda pair: pair[0])[1] if helpful else None


def _repairs(lines: list[str], failed: int) -> Iterator[tuple[int, str, str]]:
    """Yield possible repairs near the line that failed.

    Each is the index of a line, its new text, and a message that says what was wrong with it.
    """
    content = [index for index, line in enumerate(lines) if _has_content(line)]
    before = [index for index in content if index < failed]
    after = [index for index in content if index > failed]
    for index in (failed, *reversed(before[-2:]), *after[:1]):
        line = lines[index]
        for pattern, added, problem in (
            (_NO_SPACE, " ", 'a space is missing after the colon; write "{}: "'),
            (_NO_COLON, ":", 'a colon is missing; write "{}:"'),
        ):
            for key in list(pattern.finditer(line))[:_MAX_REPAIRS_A_LINE]:
                yield index, line[: key.end()] + added + line[key.end() :], problem.format(key[1][:80])

    # The block's first key follows the last line that is indented less than the one that failed.
    parent = next((index for index in reversed(before) if _indent(lines[index]) < _indent(lines[failed])), -1)
    opening = next((index for index in content if index > parent), failed)
    indents = sorted({_indent(lines[index]) for index in content})
    for index in dict.fromkeys((opening, failed)):
        given = _indent(lines[index])
        for indent in sorted(set(indents) - {given}, key=lambda width: abs(width - given))[
            :_MAX_REPAIRS_A_LINE
        ]:
            problem = f"this is indented too {'far' if indent < given else 'little'}"
            yield index, " " * indent + lines[index][given:], f"{problem}; start it with {indent} spaces"


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")
