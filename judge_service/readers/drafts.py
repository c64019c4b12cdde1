"""One pass over a document in its layout. A row that cannot be read becomes a gap, and the pass goes on."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from itertools import islice

from judge_service.readers.formats.document import Broken, Record
from judge_service.readers.layouts.base import Draft, Layout, broken, follow
from judge_service.readers.layouts.cells import as_id
from judge_service.readers.mapping import remap

Placed = tuple[str, int, Draft]  # the row's place and index, and one sample in it
Drafts = Callable[[], Iterator[Placed]]  # each call starts a pass

_MAX_COUNTED = 20_000
_WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, RecursionError)


def read_drafts(layout: Layout, mapping: Mapping[str, str]) -> Iterator[Placed]:
    layout = copy(layout)  # so that passes share no state
    layout.start()
    for index, (place, row) in enumerate(layout.document.rows()):
        if isinstance(row, Broken):
            yield place, index, broken(row.reason)
            continue
        try:
            drafts = list(layout.read(row))
            if mapping:
                drafts = [remap(draft, row, mapping, layout) for draft in drafts]
        except _WRONG_SHAPE as error:
            drafts = [broken(_explain(error)) | {"id": _id_of(row, layout)}]
        for draft in drafts:
            yield place, index, draft


def count_drafts(layout: Layout, mapping: Mapping[str, str]) -> int | None:
    """None where counting would take about as long as reading."""
    if layout.one_a_row and (rows := layout.document.count()) is not None:
        return rows
    count = sum(1 for _ in islice(read_drafts(layout, mapping), _MAX_COUNTED))
    return count if count < _MAX_COUNTED else None


def _explain(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f'"{error.args[0]}" is missing; mend or remove the row'
    if type(error) is ValueError and "; " in str(error):  # a layout's own message, with its cure
        return str(error)
    return "the row is not shaped like the others; mend or remove it"


def _id_of(row: Record, layout: Layout) -> object:
    return as_id(follow(row, layout.id_column), layout.document.typed)
