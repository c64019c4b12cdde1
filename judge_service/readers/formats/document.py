"""A file as rows, whatever its format, and the limits on what is read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

MB = 2**20
MAX_ROW = 64 * MB
MAX_DOCUMENT = 1024 * MB  # one JSON value, which is held in memory whole
MAX_UNPACKED = 8192 * MB
MAX_EXPANSION = 500
SAFE_UNPACKED = 128 * MB  # up to this size, any expansion passes
HEAD_ROWS = 200

Record = dict[str, Any]


@dataclass(frozen=True)
class Broken:
    """A row that cannot be read: what is wrong, and the cure."""

    reason: str


Row = tuple[str, Record | Broken]  # its place, such as `run.jsonl:7`, and its content

TOO_LONG = Broken(f"the row is over the limit of {MAX_ROW // MB} MB; shorten it")


@dataclass
class Document:
    """`rows` starts again at each call. Without `typed`, every value is text, as in a CSV file."""

    name: str
    format: str
    rows: Callable[[], Iterator[Row]]
    count: Callable[[], int | None] = lambda: None
    typed: bool = True
    wrapper: Record = field(default_factory=dict)  # what a JSON file holds beside its rows
    notes: list[str] = field(default_factory=list)

    @cached_property
    def head(self) -> list[Record]:
        """The first records, which tell the layout."""
        return list(islice((row for _, row in self.rows() if isinstance(row, dict)), HEAD_ROWS))

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for record in self.head for name in record))

    def listed(self) -> str:
        """The columns, for a message."""
        return ", ".join(f'"{column[:60]}"' for column in self.columns[:20])
