"""A validity check, for a puzzle in which a board other than the target can be right."""

import re

from judge_service import Sample, grader, reply_text

BOARD = re.compile(r"(?<!\w)[Q_](?: [Q_])+ *(?:\n *[Q_](?: [Q_])+ *)+")


def last_board(text: str) -> list[list[str]]:
    boards = BOARD.findall(text.replace("\r", ""))
    return [row.split() for row in boards[-1].splitlines()] if boards else []


def queens(board: list[list[str]]) -> set[tuple[int, int]]:
    return {(y, x) for y, row in enumerate(board) for x, cell in enumerate(row) if cell == "Q"}


@grader
def n_queens(sample: Sample) -> tuple[bool, str]:
    """Whether the reply's board keeps the question's queens, and has a safe queen in every row."""
    start, board = last_board(sample.input_text or ""), last_board(reply_text(sample))
    if not start:
        raise ValueError("the question shows no board")
    size, placed = len(start), queens(board)
    if [len(row) for row in board] != [size] * size or len(placed) != size:
        return False, f"the reply has no board of {size} by {size} with {size} queens"
    if not queens(start) <= placed:
        return False, "a queen of the question was moved"
    lines = zip(*((y, x, y + x, y - x) for y, x in placed), strict=True)
    is_safe = all(len(set(line)) == size for line in lines)
    return is_safe, "no two queens attack each other" if is_safe else "two queens attack each other"
