"""Any kind of row, such as a reader's draft, a sample or a result, as this package sees it."""

from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from judge_service.questions.wording import Fields

T = TypeVar("T")
Rows = Callable[[], Iterator[T]]  # Each call starts a new pass.

PEEKED_ROWS = 20  # A file whose first rows lack a field is spared the pass that would look at that field.


class RowKind(NamedTuple, Generic[T]):
    """How to see a kind of row as fields, and how to make a copy with other values for some."""

    fields: Callable[[T], Fields]
    changed: Callable[[T, dict[str, Any]], T]

    def with_metadata(self, row: T, added: dict[str, Any]) -> T:
        """A copy with more metadata. A row whose metadata is no object stays, and fails when it is parsed."""
        metadata = self.fields(row).get("metadata") or {}
        return self.changed(row, {"metadata": metadata | added}) if isinstance(metadata, dict) else row
