"""A file as rows of records, whatever its format, and the limits on what is read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, Self

from judge_service.errors import OptionNamer, word_hint

MB = 2**20
MAX_ROW = 64 * MB
MAX_DOCUMENT = 1024 * MB  # This bounds one JSON value, which is held in memory whole.
MAX_UNPACKED = 8192 * MB
MAX_EXPANSION = 500
SAFE_UNPACKED = 128 * MB  # Up to this size, a compressed file may expand by any ratio.
# A value costs far more to parse than a character of text, so a compressed file is limited in values too.
MAX_VALUES_PER_BYTE = 20
SAFE_VALUES = 1_000_000
SAFE_REPEATS = 32 * MB  # Up to this size, attempts may repeat their questions by any ratio.
HEAD_ROWS = 200

Record = dict[str, Any]
# Reading a record of an unexpected shape can raise any of these.
WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, RecursionError)


def repeat_budget(file_size: int) -> int:
    """How many characters the attempts in a file of this size may add by repeating their questions."""
    return max(SAFE_REPEATS, MAX_EXPANSION * file_size)


class Note(str):
    """Something that users should know about how a file was read.

    As a string it names options as Python does. An interface with other names for them calls `describe`.
    """

    problem: str
    hint: str | None

    def __new__(cls, problem: str, hint: str | None = None) -> Self:
        note = super().__new__(cls, f"{problem}; {word_hint(hint)}." if hint else f"{problem}.")
        note.problem, note.hint = problem, hint
        return note

    def describe(self, name_option: OptionNamer) -> str:
        """The note as a sentence, with the options in its hint named by `name_option`."""
        return f"{self.problem}; {word_hint(self.hint, name_option)}." if self.hint else str(self)


class StoredNumber(str):
    """The text of a cell that a workbook stores as a number. Its point is surely a decimal point."""


@dataclass(frozen=True)
class BadRow:
    """A row that cannot be read.

    `reason` says what is wrong and how to fix it. It is stored in the row's result, which is the same through
    every interface, so it names no option.
    """

    reason: str


Row = tuple[str, Record | BadRow]  # Its location, such as `run.jsonl:7`, and its content.
Line = tuple[int, list[str] | BadRow]  # A row's number in a table, and its cells.

TOO_LONG = BadRow(f"the row is over the limit of {MAX_ROW // MB} MB; shorten it")


@dataclass
class Document:
    """An open file of rows.

    `rows` starts a new pass at each call. Without `typed`, every value is text, as in a CSV file.
    """

    name: str
    format: str
    rows: Callable[[], Iterator[Row]]
    count: Callable[[], int | None] = lambda: None
    typed: bool = True
    wrapper: Record = field(default_factory=dict)  # What a JSON file holds beside its rows.
    notes: list[Note] = field(default_factory=list)
    size: int = 0  # The file's bytes as given, before any unpacking.
    semicolons: bool = False  # Whether semicolons separate the cells.

    def add_note(self, note: Note) -> None:
        """Add a note from within a pass, of which there may be several."""
        if note not in self.notes:
            self.notes.append(note)

    @cached_property
    def head(self) -> list[Record]:
        """The first records, from which the layout is recognised."""
        return list(islice((row for _, row in self.rows() if isinstance(row, dict)), HEAD_ROWS))

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for record in self.head for name in record))

    def listed(self) -> str:
        """The first columns' names, quoted for a message."""
        return ", ".join(f'"{column[:60]}"' for column in self.columns[:20])
