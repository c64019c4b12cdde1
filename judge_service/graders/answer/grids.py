"""Read and compare grids: rows of numbers or symbols, in which every cell has its place."""

import re

from judge_service.graders.answer.comparison import MAX_LENGTH, MAX_VALUE_LENGTH, Comparison, equal_if
from judge_service.graders.answer.literals import read_literal
from judge_service.graders.answer.notation import normalize
from judge_service.graders.answer.words import has_words

Grid = list[list[str]]

_CELL = r"(?:-?\d+(?:[./]\d+)?|[^\s,=≈])"
_SPACED_ROW = re.compile(rf"{_CELL}(?:(?:[ \t]++|, *+){_CELL})++")
# A row with no spaces must not be a formula or an ordinary number, which may be one item of a list.
_PACKED_ROW = re.compile(r"[^\s,=≈\\()^+/%$]{2,}+")
_NUMBER = re.compile(r"-?(?![01]+$)(?:[1-9]\d*|0)(?:\.\d+)?[a-zA-Z°]{0,2}")
_LIST_ITEM = re.compile(r"[-•] \S+|-?\d{1,3}(?:,\d{3})+|-?[\d.]+ [a-z]|\w [<>≤≥≠] \S+")
_FENCE = re.compile(r"\A(?:```\w*|text|plaintext|python|json)\n|\n```\Z")


def is_row(line: str) -> bool:
    """Whether a line may be a row of a grid."""
    line = line.strip().replace("\ufe0f", "")
    is_packed = _PACKED_ROW.fullmatch(line) and not (re.search("[a-z]{3}|[\u3040-\u9fff]", line))
    return bool(is_packed or _SPACED_ROW.fullmatch(line))


def is_grid(text: str) -> bool:
    """Whether the text is two or more rows of cells, and not a list with an item on each line."""
    if "\n" not in text or len(text) > MAX_VALUE_LENGTH:
        return False
    lines = _lines(text)
    if len(lines) < 2 or not all(map(is_row, lines)) or all(map(_LIST_ITEM.fullmatch, lines)):
        return False
    if all(map(_SPACED_ROW.fullmatch, lines)):
        return True
    is_list = all(map(_NUMBER.fullmatch, lines)) or all(map(has_words, lines))
    return len(set(map(len, lines))) == 1 and not is_list


def compare_grids(answer: str, target: str) -> Comparison | None:
    """Compare cell by cell. None unless the target is a grid."""
    if not is_grid(target):
        return None
    if not (given := _rows(answer) or _matrix(answer)):
        return "cannot_tell"
    wanted = list(map(_cells, _lines(target)))
    if all(len(cell) == 1 for row in wanted for cell in row):  # The spaces between such cells say nothing.
        return equal_if(list(map("".join, given)) == list(map("".join, wanted)))
    return equal_if(given == wanted)


def _lines(text: str) -> list[str]:
    # U+FE0F only asks for a symbol to be drawn in colour.
    text = _FENCE.sub("", text.strip().replace("\ufe0f", ""))
    return [line.strip() for line in text.splitlines() if line.strip()]


def _cells(line: str) -> list[str]:
    cells = line.replace(",", " ").split()
    return cells if len(cells) > 1 else list(line)


def _rows(answer: str) -> Grid | None:
    """Rows on lines of their own, or on one line with separators between them."""
    lines = _lines(answer)
    if len(lines) == 1:
        lines = [
            line.strip() for line in re.split(r";|\\n" if re.search(r";|\\n", answer) else ",", lines[0])
        ]
    is_typeset = answer.lstrip().startswith(("[", "("))
    return list(map(_cells, lines)) if all(map(is_row, lines)) and not is_typeset else None


def _matrix(answer: str) -> Grid | None:
    """A list of lists, or a matrix in LaTeX."""
    value = read_literal("\n".join(_lines(answer))) or read_literal(normalize(answer[:MAX_LENGTH]))
    rows = value.content if value else None
    if isinstance(rows, list | tuple) and all(isinstance(row, list | tuple) for row in rows):
        return [list(map(str, row)) for row in rows]
    return None
