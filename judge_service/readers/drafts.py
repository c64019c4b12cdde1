"""One pass over a document in its layout. A row that cannot be read becomes a gap, and the pass goes on."""

from collections.abc import Iterator, Mapping
from copy import copy

from judge_service.readers.formats.document import Broken, Record
from judge_service.readers.layouts.base import Draft, Layout, follow
from judge_service.readers.layouts.cells import as_id
from judge_service.readers.layouts.table import Table
from judge_service.readers.mapping import remap

Placed = tuple[str, int, Draft]  # the row's place and index, and one sample in it

_WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, RecursionError)


def read_drafts(layout: Layout, mapping: Mapping[str, str]) -> Iterator[Placed]:
    layout = copy(layout)  # so that passes share no state
    layout.start()
    for index, (place, row) in enumerate(layout.document.rows()):
        if isinstance(row, Broken):
            yield place, index, {"gap": ("bad_sample", row.reason)}
            continue
        try:
            drafts = list(layout.read(row))
            if mapping:
                drafts = [remap(draft, row, mapping, layout) for draft in drafts]
        except _WRONG_SHAPE as error:
            drafts = [{"id": _id_of(row, layout), "gap": ("bad_sample", _explain(error))}]
        for draft in drafts:
            yield place, index, draft


def _explain(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f'"{error.args[0]}" is missing; mend or remove the row'
    if type(error) is ValueError and "; " in str(error):  # a layout's own message, with its cure
        return str(error)
    return "the row is not shaped like the others; mend or remove it"


def _id_of(row: Record, layout: Layout) -> object:
    paths = (
        [layout.found.get("id", "id")]
        if isinstance(layout, Table)
        else ["custom_id", "doc_id", "index", "id"]
    )
    found = (follow(row, path) for path in paths)
    return as_id(next((id for id in found if id is not None), None), layout.document.typed)
